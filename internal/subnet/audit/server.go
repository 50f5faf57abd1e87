package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
)

// Path is where a validator serves its ledgers.
const Path = "/v1/audits"

// pageSize bounds a Page.
const pageSize = 1000

// A Page lists documents in the order in which a ledger took them, so a dispute
// comes after its round.
type Page struct {
	Documents []Listed `json:"documents"`
	// Trail stands for all documents before these, in order. So a reader can tell whether
	// those are the ones that it has read, or the ledger was restored or begun again.
	Trail string `json:"trail"`
}

// Listed is one document of a Page.
type Listed struct {
	Position int64  `json:"position"`
	Kind     string `json:"kind"`
	Number   uint64 `json:"number"`
	Signer   string `json:"signer"`
	Digest   string `json:"digest"`
}

// A Server is a stranger's ledger.
type Server struct {
	Client        *remote.Client
	Address, Slug string
}

func (s Server) url(format string, args ...any) string {
	return s.Address + Path + "/" + url.PathEscape(s.Slug) + fmt.Sprintf(format, args...)
}

var errForeign = errors.New("its answer is not a Skillforest validator's")

func decode[T any](data []byte, err error) (answer T, _ error) {
	if err == nil && json.Unmarshal(data, &answer) != nil {
		err = errForeign
	}
	return answer, err
}

// Page lists the documents after a position.
func (s Server) Page(ctx context.Context, after int64) (Page, error) {
	page, err := decode[Page](s.Client.Get(ctx, s.url("/documents?after=%d", after), pageSize<<9))
	for _, d := range page.Documents {
		if d.Position <= after {
			return Page{}, errors.New("it lists documents out of order")
		}
		after = d.Position
	}
	return page, err
}

// Document gives the one with a digest. Its signature is not checked yet.
func (s Server) Document(ctx context.Context, digest string) ([]byte, error) {
	data, err := s.Client.Get(ctx, s.url("/documents/%s", url.PathEscape(digest)), MaxDocumentBytes)
	if d, err := decode[signed.Document](data, err); err != nil {
		return nil, err
	} else if d.Digest() != digest {
		return nil, errors.New("it serves another document than the one asked for")
	}
	return data, nil
}

// Close gives the server's word on a close.
func (s Server) Close(ctx context.Context, number uint64) (round.Close, error) {
	return decode[round.Close](s.Client.Get(ctx, s.url("/closes/%d", number), MaxDocumentBytes))
}

// Evidence gives what Examine takes.
func (s Server) Evidence(ctx context.Context, digest, seat string) ([]byte, error) {
	return s.Client.Get(ctx, s.url("/evidence/%s/%s", digest, url.PathEscape(seat)), MaxEvidenceBytes)
}

// File hands over a dispute. Handing it over again says how it stands.
func (s Server) File(ctx context.Context, f Filing) (Filed, error) {
	return decode[Filed](s.Client.Send(ctx, http.MethodPost, s.url("/disputes"), world.JSON(f), 1<<16))
}
