// Package client is the users' side of the market: sellers, buyers, the owner and the
// operator. It takes the market's account from the signed rules, never from the market.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

const (
	maxAnswerBytes    = 16 << 20
	maxStatementBytes = 1 << 30
	// DefaultPatience bounds a wait for the market to read a block.
	DefaultPatience = 5 * time.Minute
)

// ErrNoMarket means that no rules have had one.
var ErrNoMarket = errors.New("no rules with a market have taken force; see what is to come with: skillforest rules show")

// An Unfinished error may pass, and repeating the call pays nothing twice.
type Unfinished struct{ error }

func (u Unfinished) Unwrap() error { return u.error }

// A Client is a way to a subnet's market.
type Client struct {
	miner   miner.Miner
	journal chain.LockingJournal
	address string
	// View is the subnet as it was at Dial.
	View miner.View
	// Terms are the last that were in force.
	Terms    *rules.Market
	Patience time.Duration
}

// Dial finds the market. The journal keeps payments through a crash, and is as a rule a store.Folder.
func Dial(ctx context.Context, m miner.Miner, journal chain.LockingJournal) (*Client, error) {
	view, err := m.Look(ctx)
	if err != nil {
		return nil, err
	}
	terms := view.History.Market(view.Board.Block.Number)
	if terms == nil {
		return nil, ErrNoMarket
	}
	c := &Client{miner: m, journal: journal, View: view, Terms: terms, Patience: DefaultPatience}
	if v := view.Board.Posted[terms.Operator].Validator; v != nil {
		c.address = strings.TrimRight(v.Address, "/")
	}
	return c, nil
}

func (c *Client) report(format string, args ...any) {
	if c.miner.Report != nil {
		c.miner.Report(miner.Note, fmt.Sprintf(format, args...))
	}
}

// send signs the request unless key is nil.
func (c *Client) send(ctx context.Context, key account.Signer, method, path string, body any, maxBytes int64) ([]byte, error) {
	if remote.CheckURL(c.address) != nil {
		return nil, Unfinished{fmt.Errorf("the market's operator, %s, announces no address; try again when its validator is up", c.Terms.Operator)}
	}
	var data []byte
	if body != nil {
		data = world.JSON(body)
	}
	r, err := http.NewRequestWithContext(ctx, method, c.address+market.Path+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	} else if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	caller := c.miner.Client
	if key != nil {
		caller = caller.Signed(key, c.Terms.Operator)
	}
	data, err = caller.Do(r, maxBytes)
	if status, answered := errors.AsType[*remote.StatusError](err); err != nil && (!answered || status.Code >= 500 || status.Code == http.StatusTooManyRequests) {
		return nil, Unfinished{fmt.Errorf("the market at %s: %w", c.address, err)}
	}
	return data, err
}

func call[T any](ctx context.Context, c *Client, key account.Signer, method, path string, body any) (answer T, _ error) {
	data, err := c.send(ctx, key, method, path, body, maxAnswerBytes)
	if err == nil && json.Unmarshal(data, &answer) != nil {
		err = Unfinished{fmt.Errorf("the answer of %s is not a market's; try again later", c.address)}
	}
	return answer, err
}

// Day is about a day's blocks.
func (c *Client) Day() uint64 {
	return uint64(24 * time.Hour / cmp.Or(c.miner.Chain.Info().BlockTime, 12*time.Second))
}

// Network names the chain, for someone who is about to spend on it.
func (c *Client) Network() string { return network.Describe(c.miner.Chain.Info()) }

// Stage is the operator's word, with what its weights burn.
func (c *Client) Stage(ctx context.Context) (market.Stage, error) {
	return call[market.Stage](ctx, c, nil, http.MethodGet, "", nil)
}

// Position is a payer's or a seller's.
func (c *Client) Position(ctx context.Context, coldkey account.Signer) (market.Position, error) {
	return call[market.Position](ctx, c, coldkey, http.MethodGet, "/account", nil)
}

// Statement is CSV: a coldkey's own or, for the market's account, everyone's.
func (c *Client) Statement(ctx context.Context, coldkey account.Signer) ([]byte, error) {
	return c.send(ctx, coldkey, http.MethodGet, "/statement.csv", nil, maxStatementBytes)
}

// Refund cancels a payer's open invoice, and has its balance sent back with the next payouts.
func (c *Client) Refund(ctx context.Context, payer account.Signer) (market.Refund, error) {
	return call[market.Refund](ctx, c, payer, http.MethodPost, "/refunds", nil)
}
