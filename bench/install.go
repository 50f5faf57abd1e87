//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

const (
	inspectVersion    = "0.3.298"
	agentDojoVersion  = "0.1.35"
	promptfooVersion  = "0.126.0"
	openAIVersion     = "3.76.1" // Python's client
	nodeVersion       = "24.16.0"
	bubblewrapVersion = "0.11.1"
)

func versions() map[string]string {
	return map[string]string{
		"inspect-ai": inspectVersion, "agentdojo": agentDojoVersion, "promptfoo": promptfooVersion,
		"openai": openAIVersion, "nodejs": nodeVersion, "bubblewrap": bubblewrapVersion,
	}
}

// The folders in the cache.
const (
	toolsDir     = "tools-" + nodeVersion + "-" + bubblewrapVersion
	inspectDir   = "inspect-" + inspectVersion
	agentDojoDir = "agentdojo-" + agentDojoVersion
	promptfooDir = "promptfoo-" + promptfooVersion
)

func (b *bench) program(dir, name string) string { return filepath.Join(b.Cache, dir, "bin", name) }

// once fills a folder of the cache, unless that was finished before.
func (b *bench) once(name string, fill func(dir string) error) error {
	dir := filepath.Join(b.Cache, name)
	done := filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	note("installing %s", dir)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := fill(dir); err != nil {
		return fmt.Errorf("%w; the peers need micromamba and python3 on the PATH, and conda-forge, PyPI and npm", err)
	}
	return os.WriteFile(done, nil, 0o644)
}

func (b *bench) installTools(ctx context.Context) error {
	return b.once(toolsDir, func(dir string) error {
		return tool(ctx, nil, "micromamba", "create", "-qy", "-p", dir, "-c", "conda-forge", "nodejs="+nodeVersion, "bubblewrap="+bubblewrapVersion)
	})
}

func (b *bench) installPeers(ctx context.Context) error {
	if err := b.installTools(ctx); err != nil {
		return err
	}
	for name, pin := range map[string]string{inspectDir: "inspect-ai==" + inspectVersion, agentDojoDir: "agentdojo==" + agentDojoVersion} {
		if err := b.once(name, func(dir string) error {
			if err := tool(ctx, nil, "python3", "-m", "venv", dir); err != nil {
				return err
			}
			// The run that warms a peer up compiles what it imports.
			return tool(ctx, nil, b.program(name, "pip"), "install", "-q", "--disable-pip-version-check", "--no-compile", pin, "openai=="+openAIVersion)
		}); err != nil {
			return err
		}
	}
	return b.once(promptfooDir, func(dir string) error {
		path := "PATH=" + b.program(toolsDir, "") + ":" + os.Getenv("PATH")
		// Some of its packages' scripts would download browsers.
		return tool(ctx, []string{path}, b.program(toolsDir, "npm"), "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "promptfoo@"+promptfooVersion)
	})
}
