package forge

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/textfile"
)

const (
	givenDir       = "/tmp/forge"
	maxOutputBytes = 64 << 20
)

// An inspector runs our own scripts where an agent would work.
type inspector struct {
	bench   *code.Bench
	timeout time.Duration
}

type output struct {
	stdout []byte
	stderr string
	ok     bool
}

// run gives a script some files in givenDir. One that has to be stopped is Slow.
func (in *inspector) run(ctx context.Context, env code.Environment, script string, given filetree.Tree) (output, error) {
	command := sandbox.Command{Script: script, Timeout: in.timeout, OutputBytes: maxOutputBytes}
	result, err := in.bench.Inspect(ctx, env, givenDir, given, command)
	if err == nil && result.Stop != "" {
		err = stopped(result.Stop)
	}
	return output{result.Stdout, string(result.Stderr), result.ExitCode == 0}, err
}

// files gives those of the working directory as an agent finds them, which is after any setup.
func (in *inspector) files(ctx context.Context, env code.Environment) (filetree.Tree, error) {
	if env.Setup == "" {
		return env.Files(ctx)
	}
	out, err := in.run(ctx, env, "tar -c --hard-dereference --exclude=./.git .", nil)
	if err != nil {
		return nil, err
	}
	files, archive := filetree.Tree{}, tar.NewReader(bytes.NewReader(out.stdout))
	for size := int64(0); out.ok; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil || header.Size > maxOutputBytes-size {
			break
		}
		size += header.Size
		data, err := io.ReadAll(archive)
		if err != nil {
			break
		} else if header.Typeflag != tar.TypeDir {
			files[path.Clean(header.Name)] = filetree.File{Data: data, Link: header.Linkname}
		}
	}
	return nil, drop(Malformed, "its setup leaves files that cannot be read, or over %s of them", textfile.Size(maxOutputBytes))
}

func stopped(why sandbox.Stop) error {
	return drop(Slow, "a run was stopped (%s)", strings.ReplaceAll(string(why), "_", " "))
}

// complaint picks from what tests printed the line most likely to say what is wrong.
func complaint(output string) string {
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "E  ") || strings.Contains(line, "rror: ") || strings.Contains(line, ".go:") {
			return lastLine(strings.TrimPrefix(line, "E  "))
		}
	}
	return lastLine(output)
}

func lastLine(s string) string {
	s = strings.TrimSpace(s)
	return textfile.OneLine(s[strings.LastIndexByte(s, '\n')+1:], maxDetailRunes)
}
