package image

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/filetree"
)

// networkSigns are what resolvers, engines and package managers say when offline.
var networkSigns = []string{
	"no such host", "could not resolve", "failure resolving", "failure in name resolution", "name or service not known",
	"network is unreachable", "no route to host", "connection refused", "connection timed out", "i/o timeout",
	"tls handshake timeout", "pinging container registry", "enotfound", "eai_again",
}

// Build gives the image of a folder with a Dockerfile, which it builds unless the
// cache has one for the same content. The build runs outside the sandbox, with the
// network. timeout is for the build itself. The image is only for Workspace.
func Build(ctx context.Context, folder string, timeout time.Duration) (*Image, error) {
	image, err := buildOnce(ctx, folder, timeout)
	if err != nil {
		return nil, fmt.Errorf("build %s: %w", folder, err)
	}
	image.Name = folder
	return image, nil
}

func buildOnce(ctx context.Context, folder string, timeout time.Duration) (*Image, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(folder, "Dockerfile")); err != nil {
		return nil, errors.New("it has no Dockerfile; add one")
	}
	files, err := filetree.FromFS(os.DirFS(folder), filetree.Limits{Files: maxContextFiles, Bytes: maxContextBytes})
	if err != nil {
		return nil, err
	}
	s, err := takeSlot(ctx, "build "+files.Digest())
	if err != nil {
		return nil, err
	}
	defer s.release()
	if image, _ := s.recall(); image != nil {
		return image, nil
	}
	e, err := workingEngine(ctx)
	if err != nil {
		return nil, err
	}
	tag := "localhost/skillforest-build:" + strings.ToLower(rand.Text())
	if err := e.build(ctx, tag, folder, s.stem+".log", timeout); err != nil {
		return nil, err
	}
	defer func() { _ = e.run(context.WithoutCancel(ctx), engineTimeout, "rmi", tag) }()
	return s.fill(ctx, e, tag)
}

// build keeps its log only if it fails.
func (e engine) build(ctx context.Context, tag, folder, logPath string, timeout time.Duration) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := e.command(limited, e.buildArgs(tag, folder)...)
	cmd.Stdout, cmd.Stderr = log, log
	if err = cmd.Run(); err == nil {
		return os.Remove(logPath)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	size, _ := log.Seek(0, io.SeekEnd)
	tail, _ := io.ReadAll(io.NewSectionReader(log, max(0, size-logTailBytes), logTailBytes))
	said := func(sign string) bool { return strings.Contains(strings.ToLower(string(tail)), sign) }
	how := fmt.Sprintf("failed (%v)", err)
	switch {
	case limited.Err() != nil:
		how = fmt.Sprintf("took longer than %s", timeout)
	case slices.ContainsFunc(networkSigns, said):
		how = "failed, most likely for want of the network; connect, or build the image elsewhere and name it in the task"
	case said("short-name"):
		how = `failed on an image that names no registry; set unqualified-search-registries = ["docker.io"] in registries.conf`
	}
	return fmt.Errorf("%s %s; its log, %s, ends: %s", e, how, logPath, lastLines(string(tail), logTailLines))
}
