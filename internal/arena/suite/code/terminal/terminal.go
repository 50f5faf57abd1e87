// Package terminal holds the built-in suite of small tasks for a shell.
// docs/suites/terminal.md describes them.
package terminal

import (
	"embed"
	"io/fs"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/code/format"
)

//go:embed all:tasks
var files embed.FS

// Tasks returns the suite's tasks, by name.
func Tasks() ([]code.Task, error) {
	folders, err := files.ReadDir("tasks")
	if err != nil {
		return nil, err
	}
	tasks := make([]code.Task, len(folders))
	for i, folder := range folders {
		fsys, err := fs.Sub(files, "tasks/"+folder.Name())
		if err == nil {
			tasks[i], err = format.Harbor(fsys, folder.Name(), "")
		}
		if err != nil {
			return nil, err
		}
	}
	return tasks, nil
}
