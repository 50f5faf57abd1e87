package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
)

var (
	prefixRun     = flag.String("prefix-run", "", "measure the prompts of a run with these flags")
	prefixLatency = flag.Duration("prefix-latency", 0, "how long its model takes to reply")
)

// A prefixCache is a provider's: it holds the starts of prompts, in whole tools and messages.
type prefixCache map[prefix]int

type prefix struct {
	before int
	part   string
}

func (c prefixCache) add(parts []json.RawMessage) {
	at := 0
	for _, part := range parts {
		p := prefix{at, string(part)}
		if c[p] == 0 {
			c[p] = len(c) + 1
		}
		at = c[p]
	}
}

// hit counts the bytes at the start of a prompt that it holds.
func (c prefixCache) hit(parts []json.RawMessage) (bytes int) {
	at := 0
	for _, part := range parts {
		if at = c[prefix{at, string(part)}]; at == 0 {
			break
		}
		bytes += len(part)
	}
	return bytes
}

func TestPromptsRepeatTheirPrefixes(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var hit, sent, cold int
	cache, lengths := prefixCache{}, map[string]int{} // of the prompt that drew each call
	systems := map[string]bool{}
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		var prompt struct{ Tools, Messages []json.RawMessage }
		if err := json.Unmarshal(r.Body, &prompt); err != nil {
			t.Error(err)
		}
		parts, length := slices.Concat(prompt.Tools, prompt.Messages), 0 // in a chat template's order
		for _, part := range parts {
			length += len(part)
		}
		mu.Lock()
		held := cache.hit(parts)
		systems[r.Messages[0].Content] = true
		if hit, sent = hit+held, sent+length; r.Turn() == 0 {
			if held < length-len(parts[len(parts)-1]) {
				cold++
			}
		} else if before := lengths[r.Last().CallID]; held != before {
			t.Errorf("request %d repeats %d bytes, and the turn before had %d", r.N, held, before)
		}
		mu.Unlock()

		// The prompt is cached only once it is answered. No two replies are alike, as with a model that samples.
		time.Sleep(*prefixLatency)
		reply := player.Respond(r)
		mu.Lock()
		defer mu.Unlock()
		cache.add(parts)
		for i := range reply.Calls {
			reply.Calls[i].ID = fmt.Sprintf("call_%d_%d", r.N, i)
			lengths[reply.Calls[i].ID] = length
		}
		return reply
	})
	dir := t.TempDir()
	skillforest(t, dir, "new skill mine").exits(t, 0)
	skillforest(t, dir, "eval mine --seed 1 --no-preflight --model m --model-url "+server.URL+" "+cmp.Or(*prefixRun, "--suite trading --tasks 2 --attacks none --jobs 1")).exits(t, 0)

	mu.Lock()
	defer mu.Unlock()
	t.Logf("%d requests repeat %.1f%% of their bytes. %d conversations begin with new tools or a new system prompt.", server.Count(), 100*float64(hit)/float64(sent), cold)
	// A task words some of its tools in its own way, so each submission begins cold on it once.
	if *prefixRun == "" && (cold != 2*2 || len(systems) != 2) {
		t.Error("something that differs between episodes has moved to the start of their prompts")
	}
}
