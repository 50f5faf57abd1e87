package sdktest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"skillforest/internal/need"
)

// An sdk is a running sdk.py.
type sdk struct {
	requests *json.Encoder
	replies  *json.Decoder
}

type args = map[string]any

func start(t *testing.T) sdk {
	if testing.Short() {
		t.Skip("two Argon2 hashes on each side take seconds")
	}
	venv := os.Getenv("SKILLFOREST_SDK")
	if venv == "" || runtime.GOOS != "linux" {
		need.Skip(t, "the Python SDK is absent; on Linux, run .ci/sdk DIR, and set SKILLFOREST_SDK=DIR")
	}
	// Reading the script makes go test's cache depend on it.
	script, err := os.ReadFile("sdk.py")
	check(t, err)
	cmd := exec.Command(filepath.Join(venv, "bin", "python3"), "-I", "-c", string(script))
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, os.Stderr
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		stdin.Close()
		check(t, cmd.Wait())
	})
	return sdk{json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

func call[Reply any](t *testing.T, s sdk, name string, request args) (reply Reply) {
	t.Helper()
	check(t, s.requests.Encode([]any{name, request}))
	check(t, s.replies.Decode(&reply))
	return reply
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAgreement(t *testing.T) {
	s := start(t)
	t.Run("it opens our wallets", s.opensOurWallets)
	t.Run("we open its wallets", s.makesWallets)
	t.Run("it verifies our requests", s.verifiesOurRequests)
	t.Run("we verify its requests", s.signsRequests)
	t.Run("weights", s.convertsWeights)
	t.Run("reveal round", s.findsTheRound)
	t.Run("timelock", s.sealsAndOpens)
	t.Run("payload", s.sealsThePayload)
}
