package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/textfile"
)

// An Outside challenge is a server that keeps BASE's contract.
type Outside struct {
	Slug string
	// URL is its address, such as http://challenge-prism:8000. It is never shown in public.
	URL string
	// Token is the bearer token of its internal routes.
	Token string
	// Percent is its share if the rules do not name it, out of what they leave.
	Percent float64
}

// Validate names the first thing wrong with it, and never quotes the address or the token.
func (o Outside) Validate() error {
	if err := commitment.CheckSlug(o.Slug); err != nil {
		return err
	}
	switch u, err := url.Parse(o.URL); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(o.URL, "?#"):
		return fmt.Errorf("challenge %s needs an address with no password or query; give one like http://challenge-%[1]s:8000", o.Slug)
	case o.Token == "" || strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("challenge %s needs a token of printable characters and no spaces; give the one that it was started with", o.Slug)
	case !(o.Percent >= 0 && o.Percent <= 100):
		return fmt.Errorf("challenge %s has %v percent; give 0 to 100", o.Slug, o.Percent)
	}
	return nil
}

func (o Outside) credentials() http.Header {
	h := http.Header{"Authorization": {"Bearer " + o.Token}}
	setOwn(h, "Challenge-Slug", o.Slug)
	return h
}

func (u upload) vouch(h http.Header) {
	setOwn(h, "Verified-Hotkey", u.hotkey.String())
	setOwn(h, "Verified-Uid", strconv.Itoa(int(u.uid)))
	setOwn(h, "Verified-Nonce", u.nonce)
	setOwn(h, "Request-Hash", u.hash)
}

func relayError(slug string, err error) error {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(over.Limit)
	}
	return Errorf(http.StatusBadGateway, "challenge %s did not answer; try again later", slug)
}

// These are Cortex's limits on an answer.
const (
	maxAnswerBytes = 8 << 20
	maxWeights     = 65536
	weightsTries   = 3
	retryPause     = 250 * time.Millisecond
)

// get reads JSON from an outside challenge. An *Error is fit to publish, and has the
// status that came, or 0.
func (g *Gateway) get(ctx context.Context, o Outside, path string, v any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, o.URL+path, nil)
	if err != nil {
		return err
	}
	req.Header = o.credentials()
	answer, err := g.transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("%w: %w", Errorf(0, "it did not answer"), err)
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		return Errorf(answer.StatusCode, "it answered with status %d", answer.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(answer.Body, maxAnswerBytes)).Decode(v); err != nil {
		return fmt.Errorf("%w: %w", Errorf(answer.StatusCode, "its answer is not the contract's JSON, within %s", textfile.Size(maxAnswerBytes)), err)
	}
	return nil
}

// pull asks an outside challenge for its weights, and the mass that earns its whole share.
func (g *Gateway) pull(ctx context.Context, o Outside, epoch uint64) (weights map[string]float64, mass float64, err error) {
	var answer struct {
		Slug    string            `json:"challenge_slug"`
		Weights map[string]number `json:"weights"`
		Mass    number            `json:"full_share_mass"`
	}
	for try := 1; ; try++ {
		err = g.get(ctx, o, "/internal/v1/get_weights?epoch="+strconv.FormatUint(epoch, 10), &answer)
		if e, ok := errors.AsType[*Error](err); !ok || e.Status != 0 && e.Status < 500 || try == weightsTries {
			break
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
		}
	}
	switch {
	case err != nil:
		return nil, 0, err
	case answer.Slug != o.Slug:
		return nil, 0, Errorf(0, "it answered as challenge %.64q", answer.Slug)
	case len(answer.Weights) > maxWeights:
		return nil, 0, Errorf(0, "it gave over %d weights", maxWeights)
	}
	weights = map[string]float64{}
	for key, value := range answer.Weights {
		// Cortex's challenges may give a public key in hexadecimal. If both forms come, the larger counts.
		var raw commitment.Hash
		if raw.UnmarshalText([]byte(key)) == nil {
			key = account.ID(raw).String()
		}
		if counts(float64(value)) {
			weights[key] = max(weights[key], float64(value))
		}
	}
	return weights, float64(answer.Mass), nil
}

// A number may come as a string, as BASE's decimals do. One out of range is infinite.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("%.40q is not a number", data)
	}
	*n = number(value)
	return nil
}
