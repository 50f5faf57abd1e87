package format

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/textfile"
)

func (h *harborTask) obstacle(place, format string, args ...any) {
	h.task.Obstacles = append(h.task.Obstacles, place+": "+fmt.Sprintf(format, args...))
}

func (h *harborTask) isWindows() bool { return strings.EqualFold(h.Environment.OS, "windows") }

func (h *harborTask) findObstacles() error {
	e := &h.Environment
	for _, need := range []struct {
		holds     bool
		key, text string
	}{
		{h.isWindows(), "environment.os", "it needs Windows, and workspaces are Linux; leave the task out"},
		{e.GPUs > 0, "environment.gpus", "it needs a GPU, and workspaces have none; set gpus = 0 if it can do without, or leave the task out"},
		{e.TPU != nil, "environment.tpu", "it needs a TPU, and workspaces have none; leave the task out"},
		{len(e.MCPServers) > 0, "environment.mcp_servers", "it needs MCP servers, and agents get only shell, read and write; put the tools in the image as commands, and remove mcp_servers"},
		{e.Healthcheck != nil, "environment.healthcheck", "it waits for a live service, and none is started; have the agent and tests/test.sh start it, and remove the healthcheck"},
		{h.Verifier.Environment != nil || h.Verifier.Mode == "separate" && h.has("tests/Dockerfile"), "verifier.environment",
			"its tests have an image of their own, and here they run in the task's; install what they need in " + dockerfile + ", and remove [verifier.environment] and environment_mode"},
	} {
		if need.holds {
			h.obstacle(h.key(need.key), "%s", need.text)
		}
	}
	if user := h.Agent.User; user != nil && !slices.Contains([]string{"root", "0"}, fmt.Sprint(user)) {
		h.notes.add(h.key("agent.user"), "user is ignored: the agent may write anywhere in its workspace")
	}
	if h.task.Environment.Build != "" && h.has("environment/skills") {
		h.notes.add(h.at("environment/skills", 0), "if the Dockerfile copies these skills in, the baseline can read them too; remove those lines to measure their lift")
	}
	h.findNetwork()
	return h.findServices()
}

func (h *harborTask) composeFile() string {
	for _, name := range []string{"environment/docker-compose.yaml", "environment/docker-compose.yml"} {
		if h.has(name) {
			return name
		}
	}
	return ""
}

func (h *harborTask) findServices() error {
	name, env := h.composeFile(), h.task.Environment
	if name == "" || h.ext.Tools != nil {
		return nil
	}
	var compose struct {
		Services map[string]struct{} `yaml:"services"`
	}
	text, err := h.yaml(name, &compose)
	if err != nil {
		return err
	}
	delete(compose.Services, "main") // the agent's
	switch others := slices.Sorted(maps.Keys(compose.Services)); {
	case len(others) > 0:
		h.obstacle(h.at(name, lineOf(text, others[0])), "it needs services beside the workspace (%s); install them in %s, have the agent and tests/test.sh start them, and remove this file",
			textfile.OneLine(strings.Join(others, ", "), 100), dockerfile)
	case env.Image == "" && env.Build == "":
		h.obstacle(h.at(name, 0), "only this file says what the image is; add %s, or set docker_image in %s", dockerfile, harborFile)
	default:
		h.notes.add(h.at(name, 0), "Compose settings are ignored; put what the task needs of them in its Dockerfile")
	}
	return nil
}

// uvxCure is for the test.sh of Terminal-Bench 2.
const uvxCure = "in place of `uvx -w PACKAGES pytest`, run /opt/tests/bin/pytest, which this makes on Debian or Ubuntu: " +
	"`RUN apt-get update && apt-get install -y python3-venv && python3 -m venv /opt/tests && /opt/tests/bin/pip install pytest PACKAGES`"

// findNetwork decides on evidence. That Harbor allows the network is none: it is
// the default, and templates spell it out.
func (h *harborTask) findNetwork() {
	if h.ext.Offline {
		return
	}
	const overrule = "if it works without, set offline = true under [" + extensionTable + "]"
	e := &h.Environment
	mode, key := e.NetworkMode, "environment.network_mode"
	if mode == "" && e.AllowInternet != nil {
		mode, key = map[bool]string{true: "public", false: "no-network"}[*e.AllowInternet], "environment.allow_internet"
	}
	where := "in " + dockerfile
	if h.ext.Tools != nil {
		where = "on this machine"
	} else if h.task.Environment.Image != "" {
		where += " (and remove docker_image, so that it is built)"
	}
	before := len(h.task.Obstacles)
	for _, p := range []struct {
		table, own, folder, script, who string
		runs                            bool
	}{
		{"verifier", h.Verifier.NetworkMode, "tests", "test.sh", "the tests need", h.ext.Command == "" && h.ext.Report == ""},
		{"agent", h.Agent.NetworkMode, "solution", "solve.sh", "the reference solution needs", true},
	} {
		mode, key := mode, key
		if p.own != "" {
			mode, key = p.own, p.table+".network_mode"
		}
		files := h.task.Solution
		if p.folder == "tests" {
			files = h.task.Tests.Files
		}
		if mode == "allowlist" {
			h.obstacle(h.key(key), "it needs to reach allowed_hosts, and workspaces have no network; fetch what it needs %s; %s", where, overrule)
			return
		}
		if line, command := firstDownload(string(files[p.script].Data)); line > 0 && p.runs && mode != "no-network" {
			cure := "delete each line that installs or fetches, and do that " + where
			if h.ext.Tools == nil && strings.Contains(string(files[p.script].Data), "uvx") {
				cure += "; " + uvxCure
			}
			h.obstacle(h.at(p.folder+"/"+p.script, line), "%s the network (%s), and workspaces have none; %s; %s",
				p.who, textfile.OneLine(command, 60), cure, overrule)
		}
	}
	if mode == "public" && len(h.task.Obstacles) == before {
		h.notes.add(h.key(key), "the task allows the network, but its scripts show no need of it, so it runs without")
	}
}
