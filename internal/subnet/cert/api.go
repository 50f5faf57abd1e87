package cert

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"skillforest/internal/subnet/signed"
	"skillforest/internal/web/api"
)

const (
	// RevocationsPath serves the signed list.
	RevocationsPath = api.Prefix + "/revocations"
	// OraclePath is followed by a digest.
	OraclePath = api.Prefix + "/oracle/"
)

// A CertificateSummary is what a list shows of one.
type CertificateSummary struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Digest    string    `json:"digest"`
	Level     Level     `json:"level" enum:"none,bronze,silver,gold"`
	State     State     `json:"state" enum:"valid,expired,revoked"`
	ExpiresAt time.Time `json:"expires_at"`
	Page      string    `json:"page" doc:"The path of its page. Its badge is below that, as badge.svg"`
}

// Summary describes the record.
func (r Record) Summary() CertificateSummary {
	return CertificateSummary{r.ID, r.Subject[0].Name, r.Digest(), r.Predicate.Level, r.State, r.Predicate.ExpiresAt, "/certificates/" + r.ID}
}

// CertificateList is a page of them.
type CertificateList struct {
	Certificates []CertificateSummary `json:"certificates"`
	Next         int64                `json:"next,omitempty" doc:"The cursor of the next page"`
}

func (i *Issuer) serveAPI() {
	st := i.station
	get := func(id, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary, Tags: []string{"Certificates"}}
	}
	api.Register(st.API, st.Log, get("ask-oracle", "/oracle/{digest}", "A digest's current robustness, signed by the validator"),
		func(ctx context.Context, in *struct {
			Digest string `path:"digest" pattern:"^(sha256:)?[0-9a-f]{64}$" patternDescription:"sha256: and 64 hexadecimal digits"`
			Nonce  string `query:"nonce" pattern:"^[A-Za-z0-9_-]{0,64}$" patternDescription:"up to 64 letters, digits, dashes and underscores" doc:"Is signed with the answer"`
		}) (*api.Reply[signed.Document], error) {
			d, err := i.Ask(ctx, "sha256:"+strings.TrimPrefix(in.Digest, "sha256:"), in.Nonce)
			return &api.Reply[signed.Document]{Body: d}, err
		})
	api.Register(st.API, st.Log, get("list-certificates", "/certificates", "The certificates of rounds' entries, newest first"),
		func(ctx context.Context, in *struct {
			Cursor int64 `query:"cursor" minimum:"0" doc:"The next of the page before"`
		}) (*api.Reply[CertificateList], error) {
			records, next, err := i.Listed(ctx, in.Cursor)
			list := CertificateList{[]CertificateSummary{}, next}
			for _, r := range records {
				list.Certificates = append(list.Certificates, r.Summary())
			}
			return &api.Reply[CertificateList]{Body: list}, err
		})
	api.Register(st.API, st.Log, get("get-certificate", "/certificates/{id}", "A certificate, as verify reads it"),
		func(ctx context.Context, in *struct {
			ID string `path:"id"`
		}) (*api.Reply[Envelope], error) {
			r, err := i.Get(ctx, in.ID)
			if err != nil {
				return nil, err
			}
			return &api.Reply[Envelope]{Body: r.Envelope}, nil
		})
	api.Register(st.API, st.Log, get("list-revocations", "/revocations", "The revoked certificates that have not expired, signed by the validator"),
		func(ctx context.Context, _ *struct{}) (*api.Reply[signed.Document], error) {
			list, err := i.revocations(ctx)
			if err != nil {
				return nil, err
			}
			d, err := signed.Sign(st.Hotkey, RevocationsDomain, list)
			return &api.Reply[signed.Document]{Body: d}, err
		})
}
