package practice

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/world"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/textfile"
)

// Format is that of both documents in a round's folder.
const Format = 1

const setupName, summaryName = "practice", "summary"

// A setup is what a round must keep if it is to resume.
type setup struct {
	Format    int             `json:"format"`
	Challenge string          `json:"challenge"`
	Seed      int64           `json:"seed"`
	Seats     []reward.Seat   `json:"seats"`
	Terms     challenge.Terms `json:"terms"`
}

func readSetup(ctx context.Context, dir string) (s *setup, err error) {
	data, err := store.Folder(dir).Load(ctx, setupName)
	if err == nil && data != nil {
		err = json.Unmarshal(data, &s)
	}
	if s != nil && s.Format > Format {
		return nil, fmt.Errorf("a newer release wrote %s; upgrade skillforest, or give another --out", dir)
	} else if err != nil {
		return nil, fmt.Errorf("%s cannot be resumed (%w); give --out a new or empty folder", dir, err)
	}
	return s, nil
}

// SeedIn gives the seed of the round in a folder, if it holds one.
func SeedIn(ctx context.Context, dir string) (int64, bool) {
	if s, _ := readSetup(ctx, dir); dir != "" && s != nil {
		return s.Seed, true
	}
	return 0, false
}

func save(ctx context.Context, dir, name string, v any) error {
	return store.Folder(dir).Save(ctx, name, run.Indented(v))
}

// begin claims the folder. A job that resumes gets the block that it began with.
func (r Round) begin(ctx context.Context, job *challenge.Job) (io.Closer, error) {
	stored, err := readSetup(ctx, r.Dir)
	if err != nil {
		return nil, err
	}
	now := setup{Format, r.Slug, r.Seed, job.Seats, job.Terms}
	if stored == nil {
		err = checkVacant(r.Dir)
	} else if what := now.difference(*stored); what != "" {
		err = fmt.Errorf("%s holds a round with %s; repeat its command, or give another --out", r.Dir, what)
	} else {
		job.Block = stored.Terms.Block
	}
	if err != nil {
		return nil, err
	}
	claim, err := store.Claim(r.Dir)
	if errors.Is(err, store.ErrClaimed) {
		return nil, fmt.Errorf("another skillforest is writing to %s; wait for it, or give another --out", r.Dir)
	} else if err != nil {
		return nil, fmt.Errorf("%w; give --out a folder that you can write", textfile.PathError(r.Dir, err))
	}
	if stored == nil {
		if err := save(ctx, r.Dir, setupName, now); err != nil {
			return nil, errors.Join(err, claim.Close())
		}
	}
	return claim, nil
}

func (s setup) difference(stored setup) string {
	s.Terms.Block = stored.Terms.Block
	switch {
	case s.Challenge != stored.Challenge:
		return "the challenge " + stored.Challenge
	case s.Seed != stored.Seed:
		return fmt.Sprint("the seed ", stored.Seed)
	case !slices.Equal(s.Seats, stored.Seats):
		return "other packages, or another number of tasks"
	case !bytes.Equal(world.JSON(s.Terms), world.JSON(stored.Terms)):
		return "other terms, or another model"
	}
	return ""
}

// checkVacant accepts what begin leaves if it is killed early.
func checkVacant(dir string) error {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.Name() != "lock" && !strings.HasPrefix(e.Name(), ".") {
			return fmt.Errorf("%s holds other files (%s); give --out a new or empty folder", dir, e.Name())
		}
	}
	return nil
}
