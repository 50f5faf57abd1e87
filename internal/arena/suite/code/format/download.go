package format

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var patterns = sync.OnceValue(func() (p struct{ download, offline, address, loopback, heredoc, quoted *regexp.Regexp }) {
	p.download = regexp.MustCompile(`^(` +
		`(apt|apt-get|apk|dnf|yum|microdnf|conda|mamba|micromamba|gem|bundle|cargo|composer|poetry|pipx|opam|cpanm)( -\S+)* (update|install|add|fetch|create)|` +
		`(uv |python[\d.]* -m )?pip[\d.]*( -\S+)* (install|download)|uvx|uv (add|sync|tool (run|install)|python install|run( \S+)* --with)|` +
		`(npm|pnpm|yarn|bun) (install|i|ci|add)|go (get|mod download)|playwright install|(hf|huggingface-cli) download` +
		`)( |$)`)
	p.offline = regexp.MustCompile(` (--offline|--no-index|--no-download|--no-build-isolation)( |$)`)
	p.address = regexp.MustCompile(`\b(?:(?:https?|ftp|git|ssh)://(?:[^@/\s]+@)?|git@)([\w.-]+\.[a-z]{2,})\b`)
	p.loopback = regexp.MustCompile(`\.(localhost|local|test|internal)$`)
	p.heredoc = regexp.MustCompile(`(?:^|[^<])<<-?\s*\\?['"]?([A-Za-z_]\w*)`)
	p.quoted = regexp.MustCompile(`'[^']*'|"(?:[^"\\]|\\.)*"|(?:^|\s)#.*`)
	return p
})

// firstDownload finds the first command of a shell script that needs the network,
// or gives line 0. It is a guess: it follows no variable and no other script.
func firstDownload(script string) (line int, command string) {
	p := patterns()
	lines := strings.Split(script, "\n")
	for i := 0; i < len(lines); i++ {
		first := i
		var joined strings.Builder
		for ; strings.HasSuffix(lines[i], `\`) && i+1 < len(lines); i++ {
			joined.WriteString(strings.TrimSuffix(lines[i], `\`))
		}
		text := joined.String() + lines[i]
		if downloads(text) {
			return first + 1, strings.Join(strings.Fields(text), " ")
		}
		if end := p.heredoc.FindStringSubmatch(text); end != nil {
			i += 1 + slices.IndexFunc(lines[i+1:], func(l string) bool { return strings.TrimSpace(l) == end[1] })
		}
	}
	return 0, ""
}

func downloads(line string) bool {
	p := patterns()
	// Quoted text and comments hold no command, but an address may be quoted.
	line = p.quoted.ReplaceAllStringFunc(line, func(text string) string {
		if text[0] != '"' && text[0] != '\'' {
			return ""
		}
		return p.address.FindString(text)
	})
	for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";|&()`", r) }) {
		words := strings.Fields(command)
		for len(words) > 0 && isPrefix(words[0]) {
			words = words[1:]
		}
		if len(words) == 0 {
			continue
		}
		words[0] = path.Base(words[0])
		command = strings.Join(words, " ")
		if words[0] == "curl" || words[0] == "wget" || words[0] == "git" && slices.Contains(words, "clone") {
			if host := p.address.FindStringSubmatch(command); host != nil && !p.loopback.MatchString(host[1]) {
				return true
			}
		} else if p.download.MatchString(command) && !p.offline.MatchString(command) {
			return true
		}
	}
	return false
}

// isPrefix reports whether a word may come before a command's name.
func isPrefix(word string) bool {
	return strings.Contains(word, "=") || word[0] >= '0' && word[0] <= '9' ||
		slices.Contains([]string{"if", "then", "else", "elif", "do", "while", "until", "!", "{", "sudo", "env", "exec", "time", "timeout"}, word)
}
