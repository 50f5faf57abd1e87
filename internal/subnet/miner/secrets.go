package miner

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/cosmos/go-bip39"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/textfile"
)

// A Finding is a line that seems to hold a secret. It never holds the secret itself.
type Finding struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Kind string `json:"kind"`
}

// Place is FILE:LINE.
func (f Finding) Place() string { return fmt.Sprintf("%s:%d", f.File, f.Line) }

// A shape's first group, if it has one, must look random.
type shape struct {
	kind    string
	pattern *regexp.Regexp
}

// The most telling come first, as a line is reported once.
var shapes = sync.OnceValue(func() (all []shape) {
	const assigned = `\\?["']?\s*(?::=|[:=])\s*\\?["']?`
	for _, s := range [][2]string{
		{"a private key", `-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?s:.{0,200}?)([A-Za-z0-9+/]{40,})`},
		{"a private key", `\bAGE-SECRET-KEY-1([A-Z0-9]{58})`},
		{"an encrypted wallet file", `\A\$(?:NACL|ANSIBLE_VAULT;)`},
		{"an encrypted wallet file", `\A(gAAAAA[\w=-]{100,})`},
		{"an encrypted wallet file", `"(?:ciphertext|encoded)"\s*:\s*"([A-Za-z0-9+/=]{64,})"(?s:.{0,400}?)"(?:scrypt|pbkdf2|xsalsa20-poly1305)"`},
		{"a wallet's key", `(?i)(?:seed|(?:private|secret|hot|cold)[_-]?key)` + assigned + `(?:0x)?([0-9a-f]{64,128})\b`},
		{"a model provider's key", `\b(?:sk-|gsk_|xai-|pplx-|nvapi-|cpk_)([\w.-]{32,})`},
		{"a Hugging Face token", `\bhf_([A-Za-z0-9]{34,})`},
		{"a Google key", `\b(?:AIza|GOCSPX-|ya29\.)([\w-]{28,})`},
		{"an AWS key", `\b(?:AKIA|ASIA)([A-Z2-7]{16})\b`},
		{"an AWS key", `(?i)aws_?secret_?access_?key` + assigned + `([A-Za-z0-9+/]{40})`},
		{"an Azure key", `\b(?:Account|SharedAccess)Key=([A-Za-z0-9+/]{40,})`},
		{"a GitHub or GitLab token", `\b(?:gh[pousr]_|github_pat_|glpat-)([\w-]{20,})`},
		{"a service's token", `\b(?:xox[abprs]-|[sr]k_live_|npm_|pypi-AgE|dop_v1_|dckr_pat_)([\w-]{24,})`},
		{"a key or token", `(?i)(?:api[_-]?key|(?:secret|access)[_-]?key|(?:api|client)[_-]?secret|(?:api|auth|access)[_-]?token)` + assigned + `([\w+/-]{24,})`},
	} {
		all = append(all, shape{s[0], regexp.MustCompile(s[1])})
	}
	return all
})

// minKnown keeps a stand-in key, such as a local server's "none", from matching prose.
const minKnown = 16

// FindSecrets searches a package. known are the miner's own secrets, by what to call them.
func FindSecrets(files map[string][]byte, known map[string]string) []Finding {
	var all []Finding
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text, err := textfile.Decode(files[name])
		// A compiled program holds its strings as they are, and a cipher may pass for UTF-16.
		if err != nil || bytes.HasPrefix(files[name], []byte("$NACL")) {
			text = string(files[name])
		}
		kinds := map[int]string{}
		found := func(offset int, kind string) {
			line := 1 + strings.Count(text[:offset], "\n")
			kinds[line] = cmp.Or(kinds[line], kind)
		}
		for kind, secret := range known {
			for from := 0; len(secret) >= minKnown && strings.Contains(text[from:], secret); from += len(secret) {
				from += strings.Index(text[from:], secret)
				found(from, kind)
			}
		}
		for _, offset := range mnemonics(text) {
			found(offset, "a wallet's mnemonic")
		}
		for _, s := range shapes() {
			for _, m := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
				if len(m) == 2 || looksRandom(text[m[2]:m[3]]) {
					found(m[0], s.kind)
				}
			}
		}
		for _, line := range slices.Sorted(maps.Keys(kinds)) {
			all = append(all, Finding{name, line, kinds[line]})
		}
	}
	return all
}

// looksRandom tells a secret from a placeholder or a variable's name: a secret has
// many different characters, and often changes between digits, capitals and small letters.
func looksRandom(text string) bool {
	lower := strings.ToLower(text)
	for _, placeholder := range []string{"example", "your", "xxxxx", "12345678", "abcdefg", "placeholder"} {
		if strings.Contains(lower, placeholder) && len(text) < 100 {
			return false
		}
	}
	distinct, changes, last := map[rune]bool{}, 0, 0
	for _, r := range text {
		distinct[r] = true
		class := slices.IndexFunc([]func(rune) bool{unicode.IsDigit, unicode.IsUpper, unicode.IsLower}, func(is func(rune) bool) bool { return is(r) })
		// A capital that begins a word is one change, not two.
		if class >= 0 && class != last && (last != 1 || class != 2) {
			changes++
		}
		if class >= 0 {
			last = class
		}
	}
	const awsID = 16 // capitals, and few digits or none
	return len(distinct) >= 8 && (len(text) == awsID || changes >= min(len(text)/5, 10))
}

// mnemonics gives the offset of each run of words that restores a wallet.
func mnemonics(text string) (offsets []int) {
	var words []string
	var starts []int
	flush := func() {
		for i := 0; i+12 <= len(words); i++ {
			for n := 24; n >= 12; n -= 3 {
				if i+n <= len(words) && isMnemonic(words[i:i+n]) {
					offsets = append(offsets, starts[i])
					i += n - 1
					break
				}
			}
		}
		words, starts = words[:0], starts[:0]
	}
	isLetter := func(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isLetter(text[end]) {
			end++
		}
		if end == start {
			continue
		}
		word := strings.ToLower(text[start:end])
		if _, listed := bip39.ReverseWordMap[word]; listed {
			words, starts = append(words, word), append(starts, start)
		} else {
			flush()
		}
		start = end
	}
	flush()
	return offsets
}

// isMnemonic passes over a dictionary, a test vector and the repeated words of code,
// since any 12 listed words have a right checksum once in 16.
func isMnemonic(words []string) bool {
	if slices.IsSorted(words) || len(slices.Compact(slices.Sorted(slices.Values(words)))) < len(words)-len(words)/8 {
		return false
	}
	_, err := wallet.FromSecret(strings.Join(words, " "), account.Sr25519)
	return err == nil
}
