package miner

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cosmos/go-bip39"

	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/need"
)

const (
	hexDigits = "0123456789abcdef"
	alphabet  = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

func TestSecretsAreFound(t *testing.T) {
	chance := rand.New(rand.NewPCG(1, 2))
	random := func(from string, n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = from[chance.IntN(len(from))]
		}
		return string(text)
	}
	for range 10 {
		der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(random(alphabet, 32))))
		block := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
		short, _ := bip39.NewMnemonic([]byte(random(alphabet, 16)))
		long, _ := bip39.NewMnemonic([]byte(random(alphabet, 32)))
		for _, c := range [][2]string{
			{"private key", block},
			{"private key", fmt.Sprintf(`{"private_key": %q}`, block)},
			{"mnemonic", `WORDS = "` + short + `"`},
			{"mnemonic", "1. " + strings.ToUpper(strings.ReplaceAll(long, " ", ",\r\n"))},
			{"wallet's key", `{"secretSeed": "0x` + random(hexDigits, 64) + `"}`},
			{"provider", `OpenAI(key="sk-` + "proj-" + random(alphabet, 80) + `")`},
			{"provider", "sk-" + random(hexDigits, 32)},
			{"Hugging Face", "hf_" + random(alphabet[:52], 34)},
			{"Google", "AIza" + random(alphabet, 35)},
			{"AWS", "id = AKIA" + random(alphabet[:26]+"234567", 16)},
			{"GitHub", "ghp_" + random(alphabet, 36)},
			{"key or token", "SOME_API_KEY=" + random(hexDigits, 40)},
			{"own key", "x = 'a-plain-known-secret'"},
		} {
			got := FindSecrets(map[string][]byte{"a/b.py": []byte("# aa\r\n# bb\n" + c[1] + "\n")}, map[string]string{"own key": "a-plain-known-secret"})
			if len(got) == 0 || got[0].Place() != "a/b.py:3" || !strings.Contains(got[0].Kind, c[0]) {
				t.Errorf("in %q it found %v, want %s on line 3", c[1], got, c[0])
			}
		}
	}
}

func TestWalletFilesAreFound(t *testing.T) {
	file := wallet.File(filepath.Join(t.TempDir(), "key"))
	if err := file.Save(wallet.FromSeed([32]byte([]byte("thirty-two bytes of no real key!"))), ""); err != nil {
		t.Fatal(err)
	}
	plain, _ := os.ReadFile(string(file))
	wide := []byte{0xff, 0xfe}
	for _, b := range plain {
		wide = append(wide, b, 0)
	}
	for name, data := range map[string][]byte{"plain": plain, "UTF-16": wide, "compiled": append([]byte("\x7fELF\x00\x00\x01"), plain...), "locked": []byte("$NACL\x00\xfe\x01")} {
		if len(FindSecrets(map[string][]byte{name: data}, nil)) == 0 {
			t.Errorf("a %s wallet passes", name)
		}
	}
}

func TestPlaceholdersPass(t *testing.T) {
	for _, text := range []string{
		`api_key = os.environ["OPENAI_API_KEY"]`, "OPENAI_API_KEY=sk-" + strings.Repeat("x", 48), "api_key: your-key-goes-here-0a1b2c3d4e5f",
		"AKIA" + "IOSFODNN7EXAMPLE", "apiKey = configuredProviderApiKeyFromEnvironment", "the task-description-of-a-rather-long-kind-and-more",
		"-----BEGIN " + "PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----", strings.Repeat("abandon ", 11) + "about", strings.Join(bip39.WordList, "\n"),
		"none of it", `sha256 = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"`,
	} {
		if got := FindSecrets(map[string][]byte{"f": []byte(text)}, map[string]string{"own": "none", "unset": ""}); got != nil {
			t.Errorf("in %.80q it found %v", text, got)
		}
	}
}

func TestRealPackagesPass(t *testing.T) {
	for _, dir := range []string{"../../../examples", "../../../../shared/data/skills"} {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			if _, err := os.Stat(dir); err != nil {
				need.Skip(t, "there is no "+dir)
			}
			files := map[string][]byte{}
			err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
				if err == nil && (d.Name() == "node_modules" || d.Name() == ".venv") {
					return fs.SkipDir
				} else if err == nil && d.Type().IsRegular() {
					files[path], err = os.ReadFile(path)
				}
				return err
			})
			if got := FindSecrets(files, nil); err != nil || got != nil || len(files) == 0 {
				t.Errorf("in %d files it found %v (%v)", len(files), got, err)
			}
		})
	}
}

func FuzzFindSecrets(f *testing.F) {
	f.Add([]byte("seed = 0x00\nzoo zoo"), "a-plain-known-secret")
	f.Fuzz(func(t *testing.T, data []byte, known string) {
		for _, found := range FindSecrets(map[string][]byte{"f": data}, map[string]string{"own": known}) {
			if found.Line < 1 || found.Line > len(data) {
				t.Errorf("%d bytes have no line %d", len(data), found.Line)
			}
		}
	})
}
