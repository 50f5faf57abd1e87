package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/textfile"
)

// A stage is all that a worker needs for some episodes but their specs. It names its
// blobs by digest, and is one itself. Other suites' sources are named by the specs.
type stage struct {
	Players []player    `json:"players"`
	Sandbox string      `json:"sandbox"`
	Limits  plan.Limits `json:"limits"`
	Model   string      `json:"model"`
	Sample  world.Brief `json:"sample"`
	Code    []codeSuite `json:"code"`
	Unasked bool        `json:"unasked"`
}

type player struct {
	Name    string `json:"name"`
	Digest  string `json:"digest"`
	Package string `json:"package"`
	Image   string `json:"image"`
}

type codeSuite struct {
	Name  string `json:"name"`
	Tasks string `json:"tasks"`
}

// A codeTask names the files that a code.Task gives through functions.
type codeTask struct {
	Task    code.Task `json:"task"`
	Files   string    `json:"files"`
	Restore string    `json:"restore"`
}

// blobs are by digest.
type blobs map[string][]byte

func (b blobs) add(what string, data []byte) (string, error) {
	if len(data) > maxObjectBytes {
		return "", fmt.Errorf("%s is over %s as it is sent to workers; run it without a fleet", what, textfile.Size(maxObjectBytes))
	}
	digest := digests.Of(data)
	b[digest] = data
	return digest, nil
}

func (b blobs) pack(ctx context.Context, submissions []*submission.Submission, setting eval.Setting, set *suite.Set) (stage, error) {
	st := stage{Sandbox: setting.Sandbox, Limits: setting.Limits, Model: setting.Model, Sample: setting.Sample, Unasked: set.Workshop().Unasked}
	for _, s := range submissions {
		if len(s.Files) == 0 && s.Builtin == "" {
			return st, fmt.Errorf("%s is a deployed agent or a bare image, which cannot be sent to workers; run it without a fleet", s.Name)
		}
		p := player{Name: s.Name, Digest: s.Digest, Image: s.Image}
		data, err := s.Pack()
		if err == nil {
			p.Package, err = b.add(s.Name, data)
		}
		if err != nil {
			return st, err
		}
		st.Players = append(st.Players, p)
	}
	for _, s := range set.Opened() {
		var err error
		if tasks, ok := s.(interface{ AtHand() []code.Task }); ok {
			packed := codeSuite{Name: s.Info().Name}
			packed.Tasks, err = b.packTasks(ctx, tasks.AtHand())
			st.Code = append(st.Code, packed)
		} else {
			_, err = b.add("its source", s.Source())
		}
		if err != nil {
			return st, fmt.Errorf("suite %s: %w", s.Info().Name, err)
		}
	}
	return st, nil
}

func (b blobs) packTasks(ctx context.Context, tasks []code.Task) (digest string, err error) {
	packed := make([]codeTask, len(tasks))
	for i, t := range tasks {
		if packed[i].Task = t; len(t.Obstacles) > 0 { // it will be refused or left out
			continue
		} else if t.Environment.Build != "" {
			return "", fmt.Errorf("task %s is built from a Dockerfile, which cannot be sent to workers; name an image in it, or run it without a fleet", t.Name)
		}
		if packed[i].Files, err = b.packTree(ctx, t.Environment.Files); err == nil {
			packed[i].Restore, err = b.packTree(ctx, t.Tests.Restore)
		}
		if err != nil {
			return "", fmt.Errorf("task %s: %w", t.Name, err)
		}
	}
	return b.add("the list of its tasks", world.JSON(packed))
}

type treeFunc = func(context.Context) (filetree.Tree, error)

func (b blobs) packTree(ctx context.Context, files treeFunc) (string, error) {
	if files == nil {
		return "", nil
	}
	tree, err := files(ctx)
	if err != nil {
		return "", err
	}
	for name := range tree {
		if !utf8.ValidString(name) {
			return "", fmt.Errorf("the name of its file %q is not UTF-8; run it without a fleet", name)
		}
	}
	return b.add("its folder", world.JSON(tree))
}

// A fetch gives a blob that matches its digest.
type fetch func(ctx context.Context, digest string) ([]byte, error)

func (f fetch) decode(ctx context.Context, digest string, v any) error {
	data, err := f(ctx, digest)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

func (f fetch) submission(ctx context.Context, p player) (*submission.Submission, error) {
	data, err := f(ctx, p.Package)
	if err != nil {
		return nil, err
	}
	s, err := submission.FromArchive(data)
	if err != nil {
		return nil, err
	} else if s.Digest != p.Digest {
		return nil, fmt.Errorf("the package of %s has the digest %s, and not %s", p.Name, s.Digest, p.Digest)
	}
	s.Name, s.Image = p.Name, p.Image
	return s, nil
}

func (f fetch) tasks(ctx context.Context, digest string) ([]code.Task, error) {
	var packed []codeTask
	err := f.decode(ctx, digest, &packed)
	tasks := make([]code.Task, len(packed))
	for i, p := range packed {
		tasks[i] = p.Task
		tasks[i].Environment.Files, tasks[i].Tests.Restore = f.tree(p.Files), f.tree(p.Restore)
	}
	return tasks, err
}

func (f fetch) tree(digest string) treeFunc {
	if digest == "" {
		return nil
	}
	return func(ctx context.Context) (tree filetree.Tree, err error) {
		err = f.decode(ctx, digest, &tree)
		return tree, err
	}
}
