package format

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/textfile"
)

const (
	maxInstancesBytes = 512 << 20
	sniffBytes        = 256 << 10
)

// isInstances tells a file of SWE-bench instances from the other JSON that users have.
func isInstances(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || ext != ".json" && ext != ".jsonl" {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, sniffBytes))
	text := strings.ReplaceAll(string(head), "\x00", "") // UTF-16
	return slices.ContainsFunc([]string{`"instance_id"`, `"FAIL_TO_PASS"`, `"base_commit"`}, func(key string) bool { return strings.Contains(text, key) })
}

// A testList is an array of names, or a string that holds one.
type testList []string

func (l *testList) UnmarshalJSON(data []byte) error {
	var text string
	if *l = nil; json.Unmarshal(data, &text) == nil {
		if data = []byte(text); text == "" {
			return nil
		}
	}
	if json.Unmarshal(data, (*[]string)(l)) != nil {
		return errors.New(`FAIL_TO_PASS and PASS_TO_PASS list tests; write them like ["tests/test_a.py::test_b"]`)
	}
	return nil
}

func readInstances(ctx context.Context, path string, notes *notes) ([]code.Task, error) {
	if strings.EqualFold(filepath.Ext(path), ".parquet") {
		return nil, fmt.Errorf(`%s is Parquet; convert it, as with pandas: read_parquet(FILE).to_json("instances.jsonl", orient="records", lines=True)`, path)
	}
	text, err := textfile.Read(path, maxInstancesBytes)
	if err != nil {
		return nil, err
	}
	instances, err := parseInstances(path, text)
	if err != nil {
		return nil, err
	}
	var tasks []code.Task
	places := map[string]string{}
	var mistakes []error
	for i, in := range instances {
		task, err := in.task(ctx, filepath.Dir(path), notes)
		if err != nil {
			err = fmt.Errorf("%s: %w", in.place, err)
			task, mistakes = malformed(fmt.Sprint("instance-", i+1), in.place, err, notes), append(mistakes, err)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if first, ok := places[task.Name]; ok {
			return nil, fmt.Errorf("%s: %s is also the instance at %s; remove or rename one", in.place, task.Name, first)
		}
		places[task.Name], tasks = in.place, append(tasks, task)
	}
	if len(mistakes) == len(tasks) {
		return nil, mistakes[0]
	}
	return tasks, nil
}

// parseInstances reads an array of objects, or objects one after another.
func parseInstances(path, text string) ([]instance, error) {
	line, counted := 1, 0
	at := func(offset int) string { // offsets only grow
		offset = min(max(offset, counted), len(text))
		line, counted = line+strings.Count(text[counted:offset], "\n"), offset
		return fmt.Sprintf("%s:%d", path, line)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	next := func() int { return len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], ", \t\n")) }
	end := ""
	if strings.HasPrefix(text[next():], "[") {
		end = "]"
		_, _ = decoder.Token() // a mistake here shows again below
	}
	var instances []instance
	for decoder.More() {
		start := next()
		in := instance{place: at(start)}
		if len(instances) == maxTasks {
			return nil, fmt.Errorf("%s has more than the limit of %d instances; split it", path, maxTasks)
		}
		err := decoder.Decode(&in)
		wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
		_, isSyntax := errors.AsType[*json.SyntaxError](err)
		switch {
		case isWrongType && wrong.Field != "":
			in.mistake = fmt.Errorf("%s is a JSON %s; make it a string", wrong.Field, wrong.Value)
		case isWrongType:
			in.mistake = fmt.Errorf("an instance is a JSON %s; make it an object", wrong.Value)
		case isSyntax || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
			// The decoder's own offset leaves out what lies between values.
			if exact, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text[start:]), &struct{}{})); ok {
				start += int(exact.Offset) - 1
			}
			return nil, fmt.Errorf("%s: this is not valid JSON (%w); write an array of instances, or one on each line", at(start), err)
		default:
			in.mistake = err
		}
		instances = append(instances, in)
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != end {
		return nil, fmt.Errorf("%s: the JSON is cut short or has something after its end; write an array of instances, or one on each line", at(next()))
	} else if len(instances) == 0 {
		return nil, fmt.Errorf("%s has no instances; add one", path)
	}
	return instances, nil
}
