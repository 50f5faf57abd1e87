// Package forge turns a Go or Python repository into proved code tasks, in
// Harbor's layout. The repository's code runs only in the sandbox.
package forge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/gitrepo"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	// Every task holds a copy of the repository.
	maxRepoFiles = 10_000
	maxRepoBytes = 128 << 20
	// Commits are shuffled in groups of this many, newest group first: the older one
	// is, the less likely it is to work with today's tools.
	commitWindow = 50
)

var errNoTests = errors.New("the code has no tests, so no task could be graded; forge needs _test.go files beside it, or test_*.py files")

// A Source is a way of finding candidates.
type Source string

const (
	History  Source = "history"
	Deletion Source = "deletion"
)

// A Config says what to forge.
type Config struct {
	Repo, Out string
	// Tasks is how many Out is to hold.
	Tasks int
	// Seed orders the candidates. A resumed run takes the first run's, unless SeedChosen.
	Seed       int64
	SeedChosen bool
	Sources    []Source
	// Paths are the files and folders that answers may lie in, clean and relative to the top.
	Paths []string
	Jobs  int
	// Timeout is for one run of a task's tests.
	Timeout time.Duration
	Sandbox string

	// Note is told of each step, and Progress of each candidate that was tried.
	Note     func(format string, args ...any)
	Progress func(*Result)
}

type forge struct {
	Config
	repo    *gitrepo.Repo
	bench   *code.Bench
	journal *journal
	commit  string
	head    filetree.Tree
	lang    language
	// sources are the files of head that an answer may be in, sorted.
	sources  []string
	coverage sync.Map // by unit, a function that measures it once
	result   Result
}

// Run forges tasks until c.Out holds enough, or the candidates run out. If it
// stops with an error once it has begun, it still gives what it did.
func Run(ctx context.Context, c Config) (*Result, error) {
	f := &forge{Config: c}
	if err := f.open(ctx); err != nil {
		return nil, err
	}
	defer f.journal.file.Close()
	drafts := filepath.Join(c.Out, stateDir, "drafts")
	defer os.RemoveAll(drafts)
	if err := os.RemoveAll(drafts); err != nil {
		return nil, err
	}
	f.Note("Looking at %s, commit %.10s, from seed %d", c.Repo, f.commit, f.Seed)
	queues, err := f.candidates(ctx)
	if err != nil {
		if f.journal.isNew { // so that the cure may be a new commit
			os.RemoveAll(filepath.Join(c.Out, stateDir))
			os.Remove(c.Out)
		}
		return nil, err
	}
	f.Progress(&f.result)
	// Each source gives its share, and then makes up for the other.
	for _, share := range []int{(c.Tasks + len(queues) - 1) / len(queues), c.Tasks} {
		for i := 0; i < len(queues) && err == nil; i++ {
			err = f.fill(ctx, queues[i], share)
		}
	}
	f.result.sort()
	return &f.result, err
}

// open checks all that it can before it makes f.Out.
func (f *forge) open(ctx context.Context) (err error) {
	if f.repo, err = gitrepo.Open(f.Repo); err != nil {
		return err
	}
	if f.commit, err = f.repo.Commit(ctx, "HEAD"); err != nil {
		return err
	}
	if f.bench, err = code.OpenBench(ctx, f.Sandbox); err != nil {
		return err
	}
	if err := f.read(ctx); err != nil {
		return err
	}
	if f.journal, err = openJournal(f.Out, journalHead{journalFormat, f.commit, f.Seed}); err != nil {
		return err
	}
	if !f.SeedChosen {
		f.Seed = f.journal.Seed
	}
	if f.journal.Commit != f.commit {
		if f.commit, err = f.repo.Commit(ctx, f.journal.Commit); err != nil {
			err = fmt.Errorf("%s was forged from commit %.10s, which %s does not have; give another --out", f.Out, f.journal.Commit, f.Repo)
		} else {
			f.Note("%s was begun at commit %.10s, and goes on from that. For the newest commit, give another --out.", f.Out, f.commit)
			err = f.read(ctx)
		}
	}
	if err != nil {
		f.journal.file.Close()
	}
	return err
}

// read loads the commit, and chooses the language that has more files there.
func (f *forge) read(ctx context.Context) (err error) {
	if f.head, err = f.repo.Tree(ctx, f.commit, filetree.Limits{Files: maxRepoFiles, Bytes: maxRepoBytes}); err != nil {
		return err
	}
	files := f.head.Paths()
	for _, p := range f.Paths {
		if !slices.ContainsFunc(files, func(file string) bool { return within(file, p) }) {
			return fmt.Errorf("%s has no committed file at or below %s; give --path from the top of the repository", f.Repo, textfile.OneLine(p, 200))
		}
	}
	in := &inspector{f.bench, f.Timeout}
	languages := []language{&python{inspector: in}}
	if has(f.head, "go.mod") {
		languages = append(languages, &golang{inspector: in, note: f.Note, paths: f.Paths})
	}
	var best language
	f.sources = nil
	for _, f.lang = range languages {
		sources := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !f.isSource(file) || f.leftOut(file) || f.head[file].Link != "" })
		if len(sources) > len(f.sources) {
			best, f.sources = f.lang, sources
		}
	}
	if f.lang = best; best == nil {
		return fmt.Errorf("%s has no code to forge from in %s; forge needs committed Python, or Go with go.mod at the top", f.Repo, strings.Join(f.Paths, ", "))
	}
	return nil
}

func (f *forge) isSource(file string) bool {
	return strings.HasSuffix(file, f.lang.extension()) && !f.lang.isTest(file) && !f.lang.isSetting(file) && !isProse(file)
}

func (f *forge) leftOut(file string) bool {
	return !slices.ContainsFunc(f.Paths, func(p string) bool { return within(file, p) })
}

// candidates gives a queue for each source, and counts what earlier runs did.
func (f *forge) candidates(ctx context.Context) (queues []*queue, err error) {
	outlines, err := f.lang.survey(ctx, f.head, f.sources)
	if d, ok := errors.AsType[*Drop](err); ok {
		return nil, fmt.Errorf("%s; give a longer --timeout, or less with --path", d.Detail)
	} else if err != nil {
		return nil, err
	}
	f.result = Result{
		Format: 1, Out: f.Out, Commit: f.commit, Language: f.lang.name(), Seed: f.Seed, Wanted: f.Tasks,
		Dropped: map[Reason]map[Source]int{}, Obstacles: []Obstacle{}, Tasks: []Outcome{}, Drops: []Outcome{},
	}
	for _, source := range f.Sources {
		q, random := &queue{source: source}, world.SeedKey(f.Seed).Derive("forge "+string(source)).Rand()
		if source == Deletion {
			q.waiting = world.Shuffled(random, f.deletions(outlines))
		} else {
			fixes, err := f.fixes(ctx)
			if err != nil {
				return nil, err
			}
			for window := range slices.Chunk(fixes, commitWindow) {
				q.waiting = append(q.waiting, world.Shuffled(random, window)...)
			}
		}
		f.result.Candidates += len(q.waiting)
		q.waiting = slices.DeleteFunc(q.waiting, func(c candidate) bool { return f.recall(q, c) })
		queues = append(queues, q)
	}
	return queues, nil
}
