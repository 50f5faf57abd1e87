package challenge

import "skillforest/internal/arena/submission"

// A Loader is a Challenge whose entries are bundles, and not agents or skills.
type Loader interface {
	// Load reads a miner's folder, archive or file. Its Pack is what Admit takes.
	Load(path string) (*submission.Submission, error)
}

// Load reads what a miner would enter in c.
func Load(c Challenge, path string) (*submission.Submission, error) {
	if l, ok := c.(Loader); ok {
		return l.Load(path)
	}
	return submission.Load(path)
}

// A Fitter is a Challenge whose terms can rule out a package that Admit takes.
type Fitter interface {
	// Fit says why it would score 0 under them, with the cure.
	Fit(t Terms, data []byte) error
}

// Fit asks c, if it is a Fitter.
func Fit(c Challenge, t Terms, data []byte) error {
	if f, ok := c.(Fitter); ok {
		return f.Fit(t, data)
	}
	return nil
}

// A Starter is a Challenge for which `new entry` can write an entry that works.
type Starter interface {
	// Starter gives its files by slash path. The name has only a-z, 0-9 and dashes.
	Starter(name string) map[string][]byte
}

// An Explainer is a Challenge that can tell a miner at home how a score came about.
type Explainer interface {
	// Explain describes one seat of a job that was measured here. It may quote the entry.
	Explain(job Job, measured Measured, id string) ([]Figure, error)
}

// A Figure is a row of an explanation.
type Figure struct {
	// Key is its name in JSON, and Value what stands there.
	Key   string
	Value any
	// Label and Text are for a person.
	Label, Text string
}
