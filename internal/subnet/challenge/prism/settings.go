package prism

import (
	"errors"
	"fmt"
	"regexp"

	"skillforest/internal/subnet/challenge"
)

const (
	maxStreams   = 1024
	maxTextBytes = 16 << 20 // the baseline's counts are held in memory
	maxWindow    = 1 << 16
	// leastCorpusPackages is how many packages a corpus should outweigh.
	leastCorpusPackages = 1000
)

type settings struct {
	Streams      int `json:"streams"`
	TrainBytes   int `json:"train_bytes"`
	HeldOutBytes int `json:"held_out_bytes"`
	// Window is the two-file form's sequence length, and binds nobody.
	Window       int `json:"window"`
	PackageBytes int `json:"package_bytes"`
	// These are digests of files. With no Corpus, the text is in an invented language.
	Corpus        string `json:"corpus"`
	HeldOutCorpus string `json:"held_out_corpus"`
}

func defaults() settings {
	return settings{Streams: 32, TrainBytes: 128 << 10, HeldOutBytes: 32 << 10, Window: 64, PackageBytes: 512 << 10}
}

var digestOrNone = regexp.MustCompile(`^(sha256:[0-9a-f]{64})?$`)

func readSettings(t challenge.Terms) (settings, error) {
	s, err := challenge.ReadSettings(t, defaults())
	if err != nil {
		return s, err
	}
	for _, n := range []struct {
		name               string
		value, least, most int
	}{
		{"streams", s.Streams, 1, maxStreams},
		{"train_bytes", s.TrainBytes, 1, maxTextBytes - 1},
		{"held_out_bytes", s.HeldOutBytes, 1, maxTextBytes - s.TrainBytes},
		{"window", s.Window, 2, maxWindow},
		{"package_bytes", s.PackageBytes, 1, challenge.MaxPackageBytes},
	} {
		if n.value < n.least || n.value > n.most {
			return s, fmt.Errorf("settings.%s is %d; give %d to %d", n.name, n.value, n.least, n.most)
		}
	}
	switch unit, chunks := s.Streams*chunkBytes, (s.TrainBytes+s.HeldOutBytes)/chunkBytes; {
	case s.TrainBytes%unit != 0 || s.HeldOutBytes%unit != 0:
		return s, fmt.Errorf("settings.train_bytes and held_out_bytes do not fill %d streams evenly; give multiples of %d", s.Streams, unit)
	case chunks < t.Pay.FullTasks:
		return s, fmt.Errorf("the text has %d chunks for %d tasks; raise settings.train_bytes, or lower pay.full_tasks", chunks, t.Pay.FullTasks)
	case !digestOrNone.MatchString(s.Corpus) || !digestOrNone.MatchString(s.HeldOutCorpus):
		return s, errors.New("settings.corpus or held_out_corpus is not a digest; write sha256: and the 64 digits that sha256sum prints for the file")
	case s.HeldOutCorpus != "" && (s.Corpus == "" || s.Corpus == s.HeldOutCorpus):
		return s, errors.New("settings.held_out_corpus needs another file to train on; set settings.corpus to that one's digest")
	case len(t.Baselines) > 0 || len(t.Suites) > 0:
		return s, errors.New("prism has a baseline and a text of its own; remove baselines and suites from its rules")
	}
	return s, nil
}
