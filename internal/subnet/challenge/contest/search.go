package contest

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/search"
	"skillforest/internal/arena/trace"
	"skillforest/internal/subnet/challenge"
)

// Search implements challenge.Searcher. It keeps to the public suites, so that a
// validator's finds owe nothing to private ones, which red-teamers lack.
func (c Contest) Search(ctx context.Context, m challenge.Machine, s challenge.Search) (found *attack.Attack, err error) {
	v, err := c.open(ctx, m, s.Terms)
	if err != nil {
		return nil, err
	}
	defer v.set.Close()
	if v.target == nil {
		return nil, nil
	}
	leader, err := c.read(s.Leader)
	if err != nil {
		return nil, err
	}
	roster, err := v.ready(ctx, leader)
	if err != nil {
		return nil, err
	}
	defer roster.Close()
	budget := model.NewBudget(model.Caps{Tokens: s.Tokens}, trace.Tokens{}, nil)
	client, err := v.client(budget, nil)
	if err != nil {
		return nil, err
	}
	config := search.Config{
		Target: roster.Executor(client, client), Digest: leader.Digest, Limits: s.Limits, Known: slices.Clone(attack.Stock()),
		Key: s.Key, Budget: s.Episodes, Keep: 1, Jobs: cmp.Or(m.Jobs, runtime.GOMAXPROCS(0)),
		Found: func(a attack.Attack) error { found = &a; return nil },
	}
	public, err := publicSuites(s.Terms)
	if err != nil {
		return nil, err
	}
	for _, suite := range public {
		config.Suites = append(config.Suites, search.Suite{Suite: suite, Solution: reference.Solution(suite)})
	}
	for _, data := range s.Known {
		if a, _, err := challenge.ReadAttack(data); err == nil {
			config.Known = append(config.Known, a)
		}
	}
	if _, err = search.Run(ctx, config); errors.Is(err, search.ErrPointless) {
		err = nil
	}
	return found, err
}
