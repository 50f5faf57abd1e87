package weights

import (
	"context"
	"encoding/json"
	"fmt"
)

const journalFormat = 1

// A record holds the attempts whose end is not yet known, oldest first.
type record struct {
	Format   int       `json:"format"`
	Attempts []Attempt `json:"attempts"`
}

func (s *Setter) name() string {
	return fmt.Sprintf("weights-%.18s-%d-%s", s.Chain.Info().Genesis, s.Netuid, s.Hotkey.ID())
}

func (s *Setter) load(ctx context.Context) ([]Attempt, error) {
	document, err := s.Journal.Load(ctx, s.name())
	if err != nil || document == nil {
		return nil, err
	}
	var r record
	if err := json.Unmarshal(document, &r); r.Format > journalFormat {
		return nil, fmt.Errorf("a newer release wrote the journal %s; upgrade skillforest", s.name())
	} else if err != nil || r.Format != journalFormat {
		return nil, fmt.Errorf("the journal %s is damaged; wait an epoch, so that nothing is in flight, and delete it", s.name())
	}
	return r.Attempts, nil
}

func (s *Setter) save(ctx context.Context, attempts []Attempt) error {
	document, err := json.Marshal(record{journalFormat, attempts})
	if err == nil {
		err = s.Journal.Save(ctx, s.name(), document)
	}
	if err != nil {
		return fmt.Errorf("save the weights journal: %w", err)
	}
	return nil
}
