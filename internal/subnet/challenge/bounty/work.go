package bounty

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"skillforest/internal/arena/submission"
	"skillforest/internal/textfile"
)

const (
	workKind submission.Kind = "bounty-work"
	// CoverFile is optional, and is sealed with the rest of the work.
	CoverFile = "entry.toml"
)

// A Cover is what a miner says of its work, in the names of BASE's challenge. Nothing
// in it is checked against the world: only the files are pinned.
type Cover struct {
	Name        string            `json:"name,omitempty" toml:"name"`
	Description string            `json:"description,omitempty" toml:"description"`
	GitHubURL   string            `json:"github_url,omitempty" toml:"github_url"`
	Branch      string            `json:"branch,omitempty" toml:"branch"`
	Commit      string            `json:"commit_sha,omitempty" toml:"commit_sha"`
	Metadata    map[string]string `json:"metadata,omitempty" toml:"metadata"`
}

var commitSHA = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// CoverOf reads a work's, which may have none.
func CoverOf(work *submission.Submission) (c Cover, _ error) {
	data := work.Files[CoverFile]
	if len(data) > maxBriefBytes {
		return c, fmt.Errorf("%s is over %d bytes; move the details to another file", CoverFile, maxBriefBytes)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return c, fmt.Errorf("%s %w", CoverFile, err)
	}
	switch err = cmp.Or(textfile.CheckFormat(CoverFile, text, Format), textfile.TOML(CoverFile, text, &c)); {
	case err != nil:
	case utf8.RuneCountInString(c.Name) > maxTitle || utf8.RuneCountInString(c.Description) > maxProse:
		err = fmt.Errorf("%s: name or description is too long; keep them to %d and %d characters", CoverFile, maxTitle, maxProse)
	case c.GitHubURL != "" && (!isLink(c.GitHubURL) || !strings.HasPrefix(c.GitHubURL, "https://github.com/")):
		err = fmt.Errorf("%s: github_url is %.80q; give an address that starts with https://github.com/", CoverFile, c.GitHubURL)
	case (c.GitHubURL != "" || c.Commit != "") && !commitSHA.MatchString(c.Commit):
		err = fmt.Errorf("%s: a repository can change after the deadline; give its whole commit_sha", CoverFile)
	}
	if err != nil {
		return Cover{}, err
	}
	return c, nil
}

// Load reads the work as it is. Only Seal makes a package of it.
func (bounty) Load(path string) (*submission.Submission, error) {
	work, err := submission.LoadBundle(workKind, path)
	if err != nil {
		return nil, err
	}
	cover, err := CoverOf(work)
	if err != nil {
		return nil, err
	}
	work.Label(cover.Name, submission.DefaultVersion)
	return work, nil
}

// NewWork takes files by slash path.
func NewWork(files map[string][]byte) *submission.Submission {
	return submission.NewBundle(workKind, files)
}

func (bounty) Starter(name string) map[string][]byte {
	return map[string][]byte{
		CoverFile: fmt.Appendf(nil, `# This file is sealed with the rest of the folder. Only the subnet's owner can read either.
name = %q
description = "What this is, in a sentence."

# A repository may ride along, but what is judged is the files in this folder.
# github_url = "https://github.com/OWNER/NAME"
# branch = "main"
# commit_sha = "all 40 digits"
`, name),
		"README.md": fmt.Appendf(nil, `# %s

Put your work in this folder, and say here how it meets each of the brief's goals and how to check that.

    skillforest bounty list
    skillforest submit . --challenge bounty --brief ID
`, name),
	}
}
