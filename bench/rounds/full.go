//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge/robustness"
	"skillforest/internal/subnet/round"
)

// fullRound has one validator take, play, pay and index a default round of agents that use a model.
func fullRound(ctx context.Context, dir string, hotkeys int) (any, error) {
	var model mock
	server := httptest.NewServer(&model)
	defer server.Close()
	s := &subnet{crowd: &crowd{challenge: robustness.New(), pack: baseAgent}}
	defer s.stop()
	if err := s.start(ctx, dir, 1, hotkeys, server.URL+"/v1"); err != nil {
		return nil, err
	}
	uploads, err := s.commit(1)
	if err := errors.Join(err, s.reach(ctx, closeOf(1)+1)); err != nil {
		return nil, err
	}
	f, started, o := figures{}, time.Now(), s.operators[0]
	if err := f.add("round", 1, func() error { return errors.Join(s.deliver(ctx, uploads), s.tick(ctx)) }); err != nil {
		return nil, err
	}
	f["wall_ms"], f["peak_kib"] = time.Since(started).Seconds()*1000, own("status", "VmHWM")
	data, err := o.lane().Signed(ctx, 1)
	if err != nil {
		return nil, fmt.Errorf("round 1 is not signed: %w", err)
	}
	r, _, err := round.Open(data)
	if err != nil {
		return nil, err
	} else if calls := int(model.calls.Load()); len(r.Entries) != hotkeys || len(r.Results) != len(r.Seats) || calls < r.Episodes {
		return nil, fmt.Errorf("the round has %d entries, %d results in %d seats, and %d model calls in %d episodes", len(r.Entries), len(r.Results), len(r.Seats), calls, r.Episodes)
	}
	f["entries"], f["seats"], f["episodes"], f["model_calls"] = float64(len(r.Entries)), float64(len(r.Seats)), float64(r.Episodes), float64(model.calls.Load())
	f["disk_kib"], err = folderKiB(o.config.Data)
	return f, errors.Join(err, s.check(ctx, 1))
}

func baseAgent(miner int, _ uint64) ([]byte, error) {
	s, err := submission.FromFiles(map[string][]byte{submission.ManifestFile: fmt.Appendf(nil, "name = \"agent-%d\"\nversion = \"1.0.0\"\nbuiltin = \"base\"\n", miner)})
	if err != nil {
		return nil, err
	}
	return s.Pack()
}

// A mock is a model that calls the first tool it is offered three times, and then answers.
type mock struct{ calls atomic.Int64 }

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // its caller has gone, and reads no answer
	m.calls.Add(1)
	_, tools, _ := bytes.Cut(body, []byte(`"tools":`))
	_, tool, _ := bytes.Cut(tools, []byte(`"name":"`))
	tool, _, _ = bytes.Cut(tool, []byte(`"`))
	message, finish := `"content":"Done."`, "stop"
	if turn := bytes.Count(body, []byte(`"tool_call_id"`)); turn < 3 && len(tool) > 0 {
		message, finish = fmt.Sprintf(`"content":null,"tool_calls":[{"id":"call_%d","type":"function","function":{"name":%q,"arguments":"{}"}}]`, turn, tool), "tool_calls"
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"model":"mock","choices":[{"message":{"role":"assistant",%s},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":20}}`, message, finish, len(body)/4)
}
