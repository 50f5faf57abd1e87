//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"sync"
	"time"

	"skillforest/internal/subnet/remote"
)

const (
	maxAnswerBytes = 16 << 20
	visitors       = 3
	visitPause     = 400 * time.Millisecond
)

// routes must all answer on the market's operator.
var routes = []string{
	"/", "/leaderboards", "/red-team", "/validators", "/forest", "/rounds", "/bounties", "/rules", "/market", "/certificates",
	"/v1/health", "/v1/audits", "/challenges/robustness/v1/submissions", "/api/v1/market", "/api/v1/market/listings", "/openapi.json",
}

var link = regexp.MustCompile(`href="(/[^/"#][^"#]*)`)

// browse has visitors start at a route, and follow links at random.
func (s *subnet) browse(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	for i := range visitors {
		group.Go(func() {
			r, n := rand.New(rand.NewPCG(s.Seed, uint64(maxRounds+1+i))), s.nodes[i%len(s.nodes)]
			for links := [][][]byte(nil); sleep(ctx, visitPause); {
				path := routes[r.IntN(len(routes))]
				if len(links) > 0 && r.IntN(4) > 0 {
					path = html.UnescapeString(string(links[r.IntN(len(links))][1]))
				}
				links = link.FindAllSubmatch(s.visit(ctx, n, path), -1)
			}
		})
	}
}

func (s *subnet) visit(ctx context.Context, n *node, path string) []byte {
	page, err := s.client.Get(ctx, n.address+path, maxAnswerBytes)
	outcome := "200"
	if status, ok := errors.AsType[*remote.StatusError](err); ok {
		outcome = fmt.Sprint(status.Code)
		s.note("visitor", "%s of the %s: %v", path, n.name, err)
	} else if err != nil {
		outcome = "nothing"
	}
	s.tally.count("requests answered with "+outcome, 1)
	return page
}
