//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/audit"
)

const (
	earlyRound = 20
	// A figure is the median over so many rounds, which end at the one it is named for.
	window    = 5
	idleTicks = 5
	// Figures are also told on the way, after so many rounds.
	progress = 50
)

// growth compares two rounds. Costs are one validator's, and memory is the whole process's.
type growth struct {
	Validators int     `json:"validators"`
	Hotkeys    int     `json:"hotkeys"`
	Early      figures `json:"early"`
	Late       figures `json:"late"`
}

// history plays rounds in each of which every hotkey has a new entry.
func history(ctx context.Context, dir string, validators, hotkeys, rounds int) (any, error) {
	s := &subnet{crowd: &crowd{challenge: standIn{}, pack: improving(rounds)}}
	defer s.stop()
	if err := s.start(ctx, dir, validators, hotkeys, ""); err != nil {
		return nil, err
	}
	uploads, err := s.commit(1)
	if err := errors.Join(err, s.deliver(ctx, uploads)); err != nil {
		return nil, err
	}
	var all []figures
	for n := 1; n <= rounds; n++ {
		f := figures{"round": float64(n)}
		err := s.play(ctx, f, uint64(n))
		if err == nil && (n > rounds-window || n > earlyRound-window && n <= earlyRound || (n-1)%progress >= progress-window) {
			err = errors.Join(f.add("yardstick", 1, yardstick), s.survey(ctx, f, uint64(n)))
			f["round_yardsticks"] = f["round_cpu_ms"] / f["yardstick_cpu_ms"]
		}
		if err != nil {
			return nil, fmt.Errorf("round %d: %w", n, err)
		}
		if all = append(all, f); n == earlyRound || n%progress == 0 {
			fmt.Fprintf(os.Stderr, "%s\n", world.JSON(medians(all[n-window:])))
		}
	}
	return growth{validators, hotkeys, medians(all[earlyRound-window : earlyRound]), medians(all[rounds-window:])}, nil
}

func medians(rounds []figures) figures {
	middle := figures{}
	for name := range rounds[0] {
		var values []float64
		for _, f := range rounds {
			values = append(values, f[name])
		}
		slices.Sort(values)
		middle[name] = values[len(values)/2]
	}
	middle["round"] = rounds[len(rounds)-1]["round"]
	return middle
}

// play takes a round from its close to its audits. The next one's packages come meanwhile.
func (s *subnet) play(ctx context.Context, f figures, number uint64) error {
	uploads, err := s.commit(number + 1)
	if err := errors.Join(err, s.reach(ctx, closeOf(number)+1)); err != nil {
		return err
	}
	if err := f.add("round", len(s.operators), func() error {
		return errors.Join(s.deliver(ctx, uploads), s.tick(ctx), s.tick(ctx)) // at the second, each has heard the others
	}); err != nil {
		return err
	}
	if err := s.reach(ctx, closeOf(number+1)-roundBlocks/8); err != nil {
		return err
	}
	return f.add("round", len(s.operators), func() error { return s.tick(ctx) })
}

// survey measures all that happens between rounds.
func (s *subnet) survey(ctx context.Context, f figures, number uint64) error {
	o := s.operators[0]
	standing, err := o.lane().Standing(ctx)
	if err := errors.Join(err, s.check(ctx, number)); err != nil {
		return err
	} else if len(standing.Ladder) == 0 {
		return errors.New("no entry is paid")
	}
	f["standing_kib"], f["resident_kib"] = float64(len(world.JSON(standing)))/kib, residentKiB()
	for range idleTicks {
		err = errors.Join(err, f.add("idle", idleTicks*len(s.operators), func() error { return s.tick(ctx) }))
	}
	leader, api := standing.Ladder[len(standing.Ladder)-1], "/challenges/"+slug+"/v1/"
	for _, path := range []string{
		"/", "/rounds", "/leaderboards", "/leaderboards/" + slug, "/forest", "/red-team", "/validators", "/rules", "/certificates", "/market",
		"/entries/" + slug + "/" + leader.ID, "/rounds/" + slug + "/1", fmt.Sprint("/rounds/", slug, "/", number),
		"/v1/health", "/v1/weights/latest", audit.Path, audit.Path + "/" + slug + "/closes/1", "/api/v1/oracle/" + leader.Digest,
		api + "submissions", api + "submissions/" + leader.ID, api + "leader", api + "attacks", api + "rounds/1",
	} {
		err = errors.Join(err, f.add("routes", 1, func() error { return get(ctx, o, path) }))
	}
	if err := errors.Join(err, o.Load().Close()); err != nil {
		return err
	}
	if f["disk_kib"], err = folderKiB(o.config.Data); err != nil { // closed, so without its journals
		return err
	}
	return errors.Join(f.add("restart", 1, func() error {
		if err := o.open(ctx); err != nil {
			return err
		}
		return o.Load().Tick(ctx)
	}), s.tick(ctx))
}

func get(ctx context.Context, o *operator, path string) error {
	w := httptest.NewRecorder()
	if o.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil)); w.Code != http.StatusOK {
		return fmt.Errorf("GET %s: %d %.200s", path, w.Code, w.Body)
	}
	return nil
}

// check fails unless all validators have paid a round, counted and audited each other's, and reached the same bytes.
func (s *subnet) check(ctx context.Context, number uint64) error {
	digests := map[string]bool{}
	for _, o := range s.operators {
		report, err := o.lane().Ledger.Report(ctx)
		if err != nil {
			return err
		}
		var counted, audited int
		for _, p := range report.Rounds[0].Validators {
			if p.Fate == audit.Counted {
				counted++
			}
			if p.Audit != nil && p.Audit.Episodes > 0 {
				audited++
			}
		}
		if digests[report.Standing] = true; report.Round != number || len(digests) > 1 || counted != len(s.operators) || audited == 0 && counted > 1 {
			return fmt.Errorf("a validator has paid round %d, counted %d and audited %d, and there are %d standings", report.Round, counted, audited, len(digests))
		}
	}
	return nil
}
