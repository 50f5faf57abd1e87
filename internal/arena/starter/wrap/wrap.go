// Package wrap holds the adapter that `skillforest new agent --wrap` writes into
// an existing Python project. It looks at the project's file names and runs nothing.
package wrap

import (
	"bytes"
	"embed"
	"io/fs"
)

//go:embed files/agent.toml files/*.py
var files embed.FS

// Adapter is the file that its owner edits, to map tools or change the call.
const Adapter = "skillforest_adapter.py"

// Files returns, by name, the files that make the project in dir an agent called
// name. target is its function, as module:function.
func Files(dir, name, target string) (map[string][]byte, error) {
	module, err := moduleOf(target)
	if err != nil {
		return nil, err
	}
	root, err := findRoot(dir, module)
	if err != nil {
		return nil, err
	}
	out := map[string][]byte{}
	entries, _ := files.ReadDir("files")
	for _, e := range entries {
		data, _ := fs.ReadFile(files, "files/"+e.Name())
		data = bytes.ReplaceAll(data, []byte("starter-name"), []byte(name))
		out[e.Name()] = bytes.ReplaceAll(data, []byte("starter:target"), []byte(target))
	}
	if root != "." {
		out["agent.toml"] = append(out["agent.toml"], `PYTHONPATH = "`+root+"\"\n"...)
	}
	return out, nil
}
