package evals

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/textfile"
)

// inputs reads the files that tasks name. They go to the model's provider and into
// the run, so none may lie outside the skill's folder, even through a link.
type inputs struct {
	// root is the skill's folder, and home the one within it that holds the suite.
	root, home string
	suite      fs.FileInfo
	bytes      int64
}

func newInputs(file string) *inputs {
	abs, _ := filepath.Abs(file)
	in := &inputs{root: filepath.Dir(abs), home: "."}
	if base := filepath.Base(in.root); strings.EqualFold(base, Dir) {
		in.root, in.home = filepath.Dir(in.root), base
	}
	in.suite, _ = os.Stat(file)
	return in
}

func (r *reader) files(list node) (filetree.Tree, error) {
	tree := filetree.Tree{}
	for _, item := range list.items() {
		where, content := item, node{}
		if item.isObject() {
			f, err := item.fields()
			if err != nil {
				return nil, err
			}
			where, content = f.first("path", "name", "filename"), f["content"]
		}
		given, err := where.prose("a file's path")
		if err != nil {
			return nil, err
		}
		name := path.Clean(strings.ReplaceAll(given, `\`, "/"))
		if given == "" || !fs.ValidPath(name) {
			return nil, item.errorf("the file %.200q is not within the skill's folder; give a path such as evals/files/input.csv", given)
		}
		if content.absent() {
			err = r.inputs.read(name, tree)
		} else {
			var text string
			if text, err = content.text("a file's content"); err != nil {
				return nil, err
			}
			err = r.inputs.add(name, filetree.File{Data: []byte(text)}, tree)
		}
		if err != nil {
			return nil, item.errorf("%v", err)
		}
		if _, ok := tree["SKILL.md"]; ok {
			r.warn(item, "SKILL.md is an input file, so the baseline can read the skill too; leave it out of files")
		}
	}
	return tree, nil
}

// read adds a file or a folder. It looks in the skill's folder, and then beside the suite.
func (in *inputs) read(name string, into filetree.Tree) error {
	root, err := os.OpenRoot(in.root)
	if err != nil {
		return textfile.PathError(in.root, err)
	}
	defer root.Close()
	start := name
	if _, err := root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		start = path.Join(in.home, name)
	}
	return fs.WalkDir(root.FS(), start, func(at string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = root.Stat(at)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("there is no file %s in %s; put it there, or correct the path", path.Join(name, strings.TrimPrefix(at, start)), in.root)
		case err != nil:
			return fmt.Errorf("%w; an input must be a readable file within %s", err, in.root)
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir(), os.SameFile(info, in.suite) && at != start:
			return nil
		case os.SameFile(info, in.suite):
			return fmt.Errorf("%s holds the expectations, which no agent may read; leave it out of files", name)
		}
		data, err := textfile.ReadBytes(filepath.Join(in.root, at), maxInputBytes)
		if err != nil {
			return err
		}
		file := filetree.File{Data: data}
		if info.Mode()&0o100 != 0 {
			file.Mode = 0o755
		}
		if start != name {
			at = strings.TrimPrefix(at, in.home+"/")
		}
		return in.add(at, file, into)
	})
}

func (in *inputs) add(name string, file filetree.File, into filetree.Tree) error {
	into[name] = file
	if in.bytes += int64(len(file.Data)); in.bytes > maxInputBytes {
		return fmt.Errorf("the tasks' files come to over %s; use smaller ones, or split the suite", textfile.Size(maxInputBytes))
	}
	if len(into) > maxInputFiles {
		return fmt.Errorf("this task has over %d files; name only those that it needs", maxInputFiles)
	}
	return nil
}
