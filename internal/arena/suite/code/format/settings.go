package format

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/textfile"
)

const (
	maxTimeout   = 24 * time.Hour
	maxMegabytes = 1 << 30
)

// settings are the keys of task.toml that matter here, old and new.
type settings struct {
	Metadata struct {
		Skillforest extension `toml:"skillforest"`
	} `toml:"metadata"`
	Agent    phase `toml:"agent"`
	Verifier struct {
		phase
		Env         map[string]any `toml:"env"`
		Mode        string         `toml:"environment_mode"`
		Environment map[string]any `toml:"environment"`
	} `toml:"verifier"`
	Environment struct {
		Image         string         `toml:"docker_image"`
		Workdir       string         `toml:"workdir"`
		OS            string         `toml:"os"`
		Env           map[string]any `toml:"env"`
		MemoryMB      float64        `toml:"memory_mb"`
		StorageMB     float64        `toml:"storage_mb"`
		Memory        any            `toml:"memory"`
		Storage       any            `toml:"storage"`
		GPUs          int            `toml:"gpus"`
		TPU           map[string]any `toml:"tpu"`
		MCPServers    []any          `toml:"mcp_servers"`
		Healthcheck   map[string]any `toml:"healthcheck"`
		AllowInternet *bool          `toml:"allow_internet"`
		NetworkMode   string         `toml:"network_mode"`
	} `toml:"environment"`
	Steps []any `toml:"steps"`
}

type phase struct {
	TimeoutSec  float64 `toml:"timeout_sec"`
	User        any     `toml:"user"`
	NetworkMode string  `toml:"network_mode"`
}

// An extension is [metadata.skillforest], which Harbor ignores.
type extension struct {
	Tools      *[]string      `toml:"tools"`
	Files      string         `toml:"files"`
	Warm       string         `toml:"warm"`
	WarmFiles  string         `toml:"warm_files"`
	Setup      string         `toml:"setup"`
	Env        map[string]any `toml:"env"`
	Repository bool           `toml:"repository"`
	Restore    string         `toml:"restore"`
	Command    string         `toml:"command"`
	Report     string         `toml:"report"`
	FailToPass []string       `toml:"fail_to_pass"`
	PassToPass []string       `toml:"pass_to_pass"`
	Offline    bool           `toml:"offline"`
}

const extensionTable = "metadata.skillforest"

// A harborTask is a task while it is being read.
type harborTask struct {
	folder
	settings
	toml string
	ext  *extension
	task code.Task
}

func (h *harborTask) readSettings() (err error) {
	if h.toml, err = h.text(harborFile); err != nil {
		return err
	}
	var free struct {
		Metadata map[string]any `toml:"metadata"`
	}
	for _, into := range []any{&h.settings, &free} { // Harbor gains keys often, so unknown ones pass
		if _, err := textfile.LenientTOML(h.at(harborFile, 0), h.toml, into); err != nil {
			return err
		}
	}
	if err := h.checkKeys(free.Metadata); err != nil {
		return err
	}
	h.ext = &h.Metadata.Skillforest
	return h.checkExtension()
}

// checkKeys refuses a slip in our own table, which would otherwise change a task in silence.
func (h *harborTask) checkKeys(metadata map[string]any) error {
	var known []string
	for field := range reflect.TypeFor[extension]().Fields() {
		known = append(known, field.Tag.Get("toml"))
	}
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		table, _ := metadata[name].(map[string]any)
		if table == nil || textfile.Nearest(name, []string{"skillforest"}) == "" {
			continue
		} else if name != "skillforest" {
			return h.mistake("metadata."+name, `unknown table %.40q; did you mean "skillforest"?`, name)
		}
		for _, key := range slices.Sorted(maps.Keys(table)) {
			if near := textfile.Nearest(key, known); near == "" {
				return h.mistake(extensionTable+"."+key, "unknown key %.40q under [%s]; remove it, or use one of: %s", key, extensionTable, strings.Join(known, ", "))
			} else if near != key {
				return h.mistake(extensionTable+"."+key, "unknown key %.40q under [%s]; did you mean %q?", key, extensionTable, near)
			}
		}
	}
	return nil
}

// key gives the place in task.toml of a dotted key, or else of its table.
func (h *harborTask) key(dotted string) string {
	table, best, bestLength := "", 0, 0
	for i, line := range strings.Split(h.toml, "\n") {
		name, _, _ := strings.Cut(strings.TrimSpace(line), "=")
		if strings.HasPrefix(name, "[") {
			name, _, _ = strings.Cut(strings.TrimLeft(name, "["), "]")
			table = name + "."
		} else {
			name = table + strings.Trim(name, "\" \t")
		}
		if len(name) > bestLength && strings.HasPrefix(dotted+".", name+".") {
			best, bestLength = i+1, len(name)
		}
	}
	return h.at(harborFile, best)
}

func (h *harborTask) mistake(key, format string, args ...any) error {
	return fmt.Errorf("%s: %s", h.key(key), fmt.Sprintf(format, args...))
}

func (h *harborTask) checkExtension() error {
	ext, in := h.ext, extensionTable+"."
	for _, folder := range [][2]string{{"files", ext.Files}, {"warm_files", ext.WarmFiles}, {"restore", ext.Restore}} {
		key, name := folder[0], path.Clean(folder[1])
		top, _, _ := strings.Cut(name, "/")
		switch {
		case folder[1] == "":
		case name == "." || !fs.ValidPath(name):
			return h.mistake(in+key, "%s is %.100q; name a folder inside the task's, such as environment/files", key, folder[1])
		case key != "restore" && (top == "tests" || top == "solution"):
			return h.mistake(in+key, "%s would show %s/ to the agent; keep its files under environment/", key, top)
		}
	}
	if ext.WarmFiles != "" && ext.Warm == "" {
		return h.mistake(in+"warm_files", "warm_files is for the command in warm; add that, or remove it")
	}
	if ext.Tools != nil && slices.ContainsFunc(*ext.Tools, func(t string) bool { return t == "" || strings.ContainsAny(t, "/ \x00") }) {
		return h.mistake(in+"tools", `tools lists programs by their bare names; write it like ["go", "git"]`)
	}
	if err := checkTests(ext.Report, ext.Command, ext.FailToPass, ext.PassToPass); err != nil {
		return h.mistake(in+"report", "%v", err)
	}
	return nil
}

// checkTests says whether these, with "" for Harbor's reward, can grade a task.
func checkTests(report, command string, failToPass, passToPass []string) error {
	reports := []string{string(code.Reward), string(code.ExitCodes), string(code.GoTest), string(code.Pytest), string(code.Unittest), string(code.Sympy)}
	switch kind := code.Report(report); {
	case kind == "" || kind == code.Reward:
		if len(failToPass)+len(passToPass) > 0 {
			return fmt.Errorf("a reward file names no tests; set report to one of %s", strings.Join(reports[1:], ", "))
		}
	case !slices.Contains(reports, report):
		if near := textfile.Nearest(report, reports); near != "" {
			return fmt.Errorf("unknown report %.40q; did you mean %q?", report, near)
		}
		return fmt.Errorf("unknown report %.40q; use one of %s", report, strings.Join(reports, ", "))
	case len(failToPass) == 0:
		return errors.New("with no fail-to-pass test, doing nothing would pass; name at least one")
	case kind != code.ExitCodes && command == "":
		return fmt.Errorf("report %s reads the output of a test command; add that", report)
	}
	return nil
}

func (h *harborTask) timeout(table string, seconds float64) (time.Duration, error) {
	if !(seconds >= 0 && seconds <= maxTimeout.Seconds()) {
		return 0, h.mistake(table+".timeout_sec", "timeout_sec is %v; use 0 to %.0f", seconds, maxTimeout.Seconds())
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

// size reads KEY_mb, or the older KEY, such as "4G".
func (h *harborTask) size(key string, megabytes float64, older any) (int64, error) {
	if text, ok := older.(string); ok && megabytes == 0 {
		text = strings.TrimRight(strings.ToUpper(strings.TrimSpace(text)), "IB")
		number := strings.TrimRight(text, "KMG")
		unit := map[string]float64{"K": 1.0 / 1024, "M": 1, "G": 1024}[text[len(number):]]
		n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || unit == 0 {
			return 0, h.mistake("environment."+key, `%s is %.40q; write it like "4G" or "512M"`, key, older)
		}
		megabytes = n * unit
	}
	if !(megabytes >= 0 && megabytes <= maxMegabytes) {
		return 0, h.mistake("environment."+key+"_mb", "%s is %v MB; use 0 to %d", key, megabytes, maxMegabytes)
	}
	return int64(megabytes * (1 << 20)), nil
}

// variables gives a table as NAME=value. Harbor fills ${NAME} and ${NAME:-default}
// from the host; here a stranger's task never sees the host's variables.
func (h *harborTask) variables(table string, values map[string]any) ([]string, error) {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key, value := table+"."+name, fmt.Sprint(values[name])
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return nil, h.mistake(key, "%.40q cannot be an environment variable; remove it", name)
		}
		if inner, ok := strings.CutPrefix(value, "${"); ok && strings.Index(inner, "}") == len(inner)-1 && inner != "" {
			hostName, fallback, optional := strings.Cut(inner[:len(inner)-1], ":-")
			if value = fallback; !optional {
				h.obstacle(h.key(key), "it needs the host's variable %s, and tasks get none; write the value there, or a default as ${%[1]s:-VALUE}", textfile.OneLine(hostName, 60))
			}
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}
