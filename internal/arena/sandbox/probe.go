package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

const (
	probeArg      = "--sandbox-probe"
	probeURLVar   = "SANDBOX_PROBE_URL"
	probeGreeting = "the harness"
	probeTimeout  = 30 * time.Second
)

// probe makes a whole start, with this binary as a program that calls the
// endpoint. Less proves nothing: Ubuntu grants a user namespace, and then
// denies the mounts in it.
func (s *Sandbox) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	files, err := claim(os.TempDir())
	if err != nil {
		return err
	}
	defer files.release(removeTree)
	runtime, err := s.probeRuntime(files.path)
	if err != nil {
		return err
	}
	result, err := s.run(ctx, Spec{
		Files:   files.path,
		Command: []string{runtime.Argv[0], probeArg},
		Runtime: runtime,
		Env:     func(url string) []string { return []string{probeURLVar + "=" + url} },
		Serve:   greet(probeGreeting),
	})
	if err == nil && (result.ExitCode != 0 || result.Stop != "") {
		err = fmt.Errorf("a trial program failed (exit %d, stop %q): %s", result.ExitCode, result.Stop, firstLine(result.Stderr))
	}
	return err
}

// probeRuntime runs this binary in place. But root's programs run as another
// user, so a binary that only root may execute goes in as the submission.
func (s *Sandbox) probeRuntime(files string) (Runtime, error) {
	self, err := os.Executable()
	if err != nil {
		return Runtime{}, err
	}
	info, err := os.Stat(self)
	if err != nil || !s.hasOwnRoot() || os.Geteuid() != 0 || info.Mode()&0o001 != 0 {
		return Runtime{Argv: []string{self}, Paths: []string{self}}, err
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		return Runtime{}, err
	}
	return Runtime{Argv: []string{"./probe"}}, os.WriteFile(filepath.Join(files, "probe"), binary, 0o700)
}

// callEndpoint is the trial program.
func callEndpoint() error {
	endpoint, err := url.Parse(os.Getenv(probeURLVar))
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", endpoint.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	said, err := io.ReadAll(conn)
	if err == nil && string(said) != probeGreeting {
		err = fmt.Errorf("the endpoint answered %.40q", said)
	}
	return err
}
