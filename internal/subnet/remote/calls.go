package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/host"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

// maxAnswerBytes bounds a receipt, or one hotkey's statuses.
const maxAnswerBytes = 1 << 20

var errNotOurs = errors.New("its answer is not a Skillforest validator's")

func decode[T any](data []byte, err error) (answer T, _ error) {
	if err == nil && json.Unmarshal(data, &answer) != nil {
		err = errNotOurs
	}
	return answer, err
}

func (v Validator) public(slug, route string) string {
	return v.Address + "/challenges/" + slug + route
}

// Upload hands over the package of an entry whose commitment is final.
func (c *Client) Upload(ctx context.Context, v Validator, hotkey account.Signer, netuid uint16, slug string, data []byte) (round.Status, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, v.Address+gateway.UploadPath(slug), bytes.NewReader(data))
	if err == nil {
		r.Header.Set("Content-Type", "application/zip")
		err = gateway.SignUpload(r, hotkey, netuid, slug, data)
	}
	if err != nil {
		return round.Status{}, err
	}
	return decode[round.Status](c.Do(r, maxAnswerBytes))
}

// Submissions asks for a hotkey's entries. Their text is the validator's own.
func (c *Client) Submissions(ctx context.Context, v Validator, slug string, hotkey account.ID) (host.Submissions, error) {
	answer, err := decode[host.Submissions](c.Get(ctx, v.public(slug, "/v1/submissions?hotkey="+hotkey.String()), maxAnswerBytes))
	if err == nil && answer.Submissions == nil {
		err = errNotOurs
	}
	return answer, err
}

// Leader asks whom a new entry would have to beat.
func (c *Client) Leader(ctx context.Context, v Validator, slug string) (host.Leader, error) {
	return decode[host.Leader](c.Get(ctx, v.public(slug, "/v1/leader"), maxAnswerBytes))
}

// PaidPackage asks for the package of a holder or a paid entry. The caller checks it.
func (c *Client) PaidPackage(ctx context.Context, v Validator, slug, id string) ([]byte, error) {
	return c.Get(ctx, v.public(slug, "/v1/packages/"+url.PathEscape(id)), challenge.MaxPackageBytes)
}

// PutRules hands over signed rules.
func (c *Client) PutRules(ctx context.Context, v Validator, s rules.Signed) error {
	_, err := c.Send(ctx, http.MethodPut, v.Address+"/v1/rules", s.Document.JSON(), maxAnswerBytes)
	return err
}

// PutSuite hands over a private suite's source.
func (c *Client) PutSuite(ctx context.Context, v Validator, owner account.Signer, digest string, source []byte) error {
	_, err := c.Signed(owner, v.Hotkey).Send(ctx, http.MethodPut, v.Address+"/v1/suites/"+digest, source, maxAnswerBytes)
	return err
}
