// Package image turns an OCI image into a root folder for the sandbox, with no
// container engine. docs/images.md is the manual.
//
// Trust runs down one chain: a pinned reference names a manifest, the manifest
// names the configuration, whose digest is the image's ID, and the
// configuration names the content of each layer.
package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"skillforest/internal/arena/sandbox"
)

// An Image has been identified, but its layers have not been read.
type Image struct {
	// Name is the last part of the repository's or the file's name. It may
	// hold any character.
	Name string
	// ID is the configuration's digest, as sha256:HEX. It is the same in every
	// form of the image. It is empty for one that Find has left with an engine.
	ID string
	// Command is the entrypoint and then its arguments. It may be empty.
	Command []string

	config v1.Config
	source source
	layers []layer
	// export, if set, gets the image itself from a container engine.
	export func(context.Context) (*Image, error)
}

// A source holds an image's parts. It keeps nothing open between calls.
type source interface {
	open(context.Context, part) (io.ReadCloser, error)
}

// A part is a manifest, a configuration or a layer.
type part struct {
	// digest is zero where only path is known, as in a docker save.
	digest v1.Hash
	// path is the part's place in a folder or an archive.
	path       string
	isManifest bool
}

type layer struct {
	part
	// diffID is the digest of the layer's tar, uncompressed.
	diffID v1.Hash
}

// Is reports whether arg is meant as an image. It contacts nobody.
func Is(arg string) bool {
	info, err := os.Stat(arg)
	switch {
	case err != nil:
		return isReference(arg)
	case info.IsDir():
		_, err := os.Lstat(filepath.Join(arg, layoutMarker))
		return err == nil
	}
	return info.Mode().IsRegular() && isArchive(arg)
}

// Open reads the manifest and the configuration for this machine's processor.
func Open(ctx context.Context, arg string) (*Image, error) {
	image, err := open(ctx, arg)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", arg, err)
	}
	return image, nil
}

func open(ctx context.Context, arg string) (*Image, error) {
	info, err := os.Stat(arg)
	if err != nil && isReference(arg) {
		return openRegistry(ctx, arg)
	}
	if err != nil {
		return nil, errors.New("no such file; give an OCI layout, a docker save tar, or REGISTRY/NAME@sha256:DIGEST")
	}
	file, err := filepath.Abs(arg)
	if err != nil {
		return nil, err
	}
	var from source = folder(file)
	if !info.IsDir() {
		if from, err = indexArchive(ctx, file); err != nil {
			return nil, err
		}
	}
	image, err := openLocal(ctx, from)
	if err != nil {
		return nil, err
	}
	image.Name = filepath.Base(file)
	for _, suffix := range []string{".gz", ".tgz", ".tar", ".oci"} {
		image.Name = strings.TrimSuffix(image.Name, suffix)
	}
	return image, nil
}

// Runtime gives what Sandbox.Run needs to run command in the image. The first
// call for an ID on a machine reads, checks and flattens the layers.
func (i *Image) Runtime(ctx context.Context, command []string) (sandbox.Runtime, error) {
	runtime, err := i.runtime(ctx, command)
	if err != nil {
		return sandbox.Runtime{}, fmt.Errorf("image %s: %w", i.Name, err)
	}
	return runtime, nil
}

func (i *Image) runtime(ctx context.Context, command []string) (sandbox.Runtime, error) {
	if len(command) == 0 || command[0] == "" {
		return sandbox.Runtime{}, errors.New("it has no command; give it an ENTRYPOINT or CMD, or name it in an agent.toml with a command")
	}
	root, err := cached(ctx, i.ID, i.flatten)
	if err != nil {
		return sandbox.Runtime{}, err
	}
	return sandbox.Image{Root: root, Dir: i.workingDir(), Home: i.home(), Env: slices.Clone(i.config.Env)}.Runtime(command[0])
}

// Workspace gives the Root, Env and Dir of a workspace on the image. Dir is empty
// if the image names none. Like Runtime, the first call reads the layers.
func (i *Image) Workspace(ctx context.Context) (sandbox.WorkspaceSpec, error) {
	spec, err := i.workspace(ctx)
	if err != nil {
		return sandbox.WorkspaceSpec{}, fmt.Errorf("image %s: %w", i.Name, err)
	}
	return spec, nil
}

func (i *Image) workspace(ctx context.Context) (spec sandbox.WorkspaceSpec, err error) {
	if i.export != nil {
		if i, err = i.export(ctx); err != nil {
			return spec, err
		}
	}
	flat := sandbox.Image{Env: slices.Clone(i.config.Env)}
	if i.config.WorkingDir != "" {
		flat.Dir = i.workingDir()
	}
	if flat.Root, err = cached(ctx, i.ID, i.flatten); err != nil {
		return spec, err
	}
	return flat.Workspace()
}

func (i *Image) workingDir() string { return path.Join("/", i.config.WorkingDir) }

// home guesses where the image's user installed things.
func (i *Image) home() string {
	for _, entry := range slices.Backward(i.config.Env) {
		if home, ok := strings.CutPrefix(entry, "HOME="); ok {
			return home
		}
	}
	if user, _, _ := strings.Cut(i.config.User, ":"); user != "" && user != "root" && user != "0" {
		return "/home/" + user
	}
	return "/root"
}
