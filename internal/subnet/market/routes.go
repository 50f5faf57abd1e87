package market

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"skillforest/internal/arena/suite/script"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/web/api"
)

// Path begins every route.
const Path = api.Prefix + "/market"

const maxBodyBytes = 16 << 10

// Moved is a sum that has changed accounts.
type Moved struct {
	Amount chain.Rao `json:"amount_rao"`
}

// A ListingList has the skills on sale, by lift.
type ListingList struct {
	Listings []Listing `json:"listings"`
}

// A TrackList has the funded tracks.
type TrackList struct {
	Tracks []Track `json:"tracks"`
}

type (
	nothing     struct{}
	sent[T any] struct{ Body T }
	oneListing  struct {
		ID string `path:"id" pattern:"^[0-9a-f]{8,64}$" patternDescription:"8 to 64 hexadecimal digits of a listing's ID"`
	}
	oneTrack struct {
		Slug string `path:"slug" maxLength:"40"`
	}
	file struct {
		Type string `header:"Content-Type"`
		Body []byte
	}
)

func operation(id, method, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: method, Path: "/market" + path, Summary: summary, Tags: []string{"Market"}, MaxBodyBytes: maxBodyBytes}
}

func download(id, path, summary, contentType string) huma.Operation {
	op := operation(id, http.MethodGet, path, summary)
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{contentType: {}}}}
	return op
}

func reply[T any](body T, err error) (*api.Reply[T], error) { return &api.Reply[T]{Body: body}, err }

func moved(amount chain.Rao, err error) (*api.Reply[Moved], error) { return reply(Moved{amount}, err) }

func zipped(data []byte, err error) (*file, error) { return &file{"application/zip", data}, err }

// public adds an operation that only the operator's validator answers.
func public[I, O any](m *Market, op huma.Operation, serve func(context.Context, *shop, *I) (*O, error)) {
	api.Register(m.station.API, m.station.Log, op, func(ctx context.Context, in *I) (*O, error) {
		s := m.opened.Load()
		if _, read := m.station.Now(); s == nil && m.config.Operate || !read {
			return nil, gateway.Errorf(http.StatusServiceUnavailable, "the market has not opened on this validator; try again shortly")
		} else if s == nil {
			return nil, gateway.Errorf(http.StatusNotFound, "this validator operates no market; %s names the one that does, if any", Path)
		}
		out, err := serve(ctx, s, in)
		if errors.Is(err, ledger.ErrRefused) {
			err = refuse("%v", err)
		}
		return out, err
	})
}

// private adds one that must be signed. It is answered as of the newest final block, unless another is reading them.
func private[I, O any](m *Market, op huma.Operation, serve func(context.Context, *shop, account.ID, *I) (*O, error)) {
	op.Middlewares, op.Errors = huma.Middlewares{m.guard}, []int{http.StatusUnauthorized, http.StatusTooManyRequests}
	op.Description = "The request must be signed by btauth/1, with the validator's hotkey as its receiver."
	public(m, op, func(ctx context.Context, s *shop, in *I) (*O, error) {
		if s.watching.TryLock() {
			_ = s.watch(ctx) // the job meets the same fault, and reports it
			s.watching.Unlock()
		}
		return serve(ctx, s, signer(ctx), in)
	})
}

func (m *Market) serve() {
	api.Register(m.station.API, m.station.Log, operation("get-market", http.MethodGet, "", "The stage, its terms and its burn"),
		func(context.Context, *nothing) (*api.Reply[Stage], error) { return reply(m.Stage(), nil) })
	public(m, operation("get-revenue", http.MethodGet, "/revenue", "The revenue of a range of blocks"),
		func(ctx context.Context, s *shop, in *struct {
			First uint64 `query:"first_block"`
			Last  uint64 `query:"last_block" doc:"By default, all that follow"`
		}) (*api.Reply[ledger.Revenue], error) {
			return reply(s.Revenue(ctx, in.First, cmp.Or(in.Last, ^uint64(0))))
		})
	m.serveListings()
	m.serveTracks()
	m.servePayers()
	m.serveOperator()
}

func (m *Market) serveListings() {
	public(m, operation("list-listings", http.MethodGet, "/listings", "The skills on sale, with their scores and prices"),
		func(ctx context.Context, s *shop, _ *nothing) (*api.Reply[ListingList], error) {
			listings, err := s.Listings(ctx)
			return reply(ListingList{listings}, err)
		})
	public(m, operation("get-listing", http.MethodGet, "/listings/{id}", "A listing, even one that is withdrawn"),
		func(ctx context.Context, s *shop, in *oneListing) (*api.Reply[Listing], error) {
			return reply(s.listing(ctx, in.ID))
		})
	private(m, operation("offer-skill", http.MethodPost, "/listings", "Seller's hotkey: list a skill, or change or withdraw its listing"),
		func(ctx context.Context, s *shop, hotkey account.ID, in *sent[signed.Document]) (*api.Reply[Listing], error) {
			return reply(s.offer(ctx, hotkey, in.Body))
		})
	private(m, download("download-skill", "/listings/{id}/package", "Buyer: the skill", "application/zip"),
		func(ctx context.Context, s *shop, buyer account.ID, in *oneListing) (*file, error) {
			return zipped(s.bought(ctx, buyer, in.ID))
		})
}

func (m *Market) serveTracks() {
	public(m, operation("list-tracks", http.MethodGet, "/tracks", "The funded tracks"),
		func(ctx context.Context, s *shop, _ *nothing) (*api.Reply[TrackList], error) {
			tracks, err := s.Tracks(ctx)
			return reply(TrackList{tracks}, err)
		})
	public(m, operation("get-track", http.MethodGet, "/tracks/{slug}", "A funded track"),
		func(ctx context.Context, s *shop, in *oneTrack) (*api.Reply[Track], error) {
			return reply(s.track(ctx, in.Slug))
		})
	propose := operation("propose-track", http.MethodPut, "/tracks/{slug}", "Customer: hand over the suite of a track that is paid for")
	propose.MaxBodyBytes = 6*script.MaxBytes + maxBodyBytes // JSON may escape every byte
	private(m, propose, func(ctx context.Context, s *shop, customer account.ID, in *struct {
		Slug string `path:"slug" maxLength:"40"`
		Body Proposal
	}) (*api.Reply[Track], error) {
		if len(in.Body.Suite) > script.MaxBytes {
			return nil, refuse("the suite is over %d bytes; cancel the track, and make it smaller", script.MaxBytes)
		}
		return reply(s.propose(ctx, customer, in.Slug, in.Body))
	})
	private(m, operation("cancel-track", http.MethodDelete, "/tracks/{slug}", "Customer: end a track that the rules have not adopted"),
		func(ctx context.Context, s *shop, customer account.ID, in *oneTrack) (*api.Reply[Track], error) {
			return reply(s.cancelTrack(ctx, customer, in.Slug))
		})
	private(m, download("download-gain", "/tracks/{slug}/gains/{id}", "Customer: a skill that the track has paid", "application/zip"),
		func(ctx context.Context, s *shop, customer account.ID, in *struct {
			Slug string `path:"slug" maxLength:"40"`
			ID   string `path:"id" maxLength:"64"`
		}) (*file, error) {
			return zipped(s.gained(ctx, customer, in.Slug, in.ID))
		})
	private(m, download("download-suite", "/tracks/{slug}/suite", "Owner's hotkey: the suite, for the rules", "text/plain"),
		func(ctx context.Context, s *shop, hotkey account.ID, in *oneTrack) (*file, error) {
			source, err := s.suite(ctx, hotkey, in.Slug)
			return &file{"text/plain; charset=utf-8", source}, err
		})
}

func (m *Market) servePayers() {
	private(m, operation("order", http.MethodPost, "/invoices", "Payer: get the invoice for a skill, a track or credits"),
		func(ctx context.Context, s *shop, payer account.ID, in *sent[Order]) (*api.Reply[ledger.Invoice], error) {
			return reply(s.bill(ctx, payer, in.Body))
		})
	private(m, operation("get-position", http.MethodGet, "/account", "Payer or seller: its balance, invoices and payouts"),
		func(ctx context.Context, s *shop, of account.ID, in *struct {
			Reference string `query:"reference" maxLength:"200" doc:"Only the invoices of these goods"`
		}) (*api.Reply[Position], error) {
			return reply(s.position(ctx, of, in.Reference))
		})
	private(m, download("get-statement", "/statement.csv", "Payer or seller: its statement. The market's own account gets everyone's", "text/csv"),
		func(ctx context.Context, s *shop, of account.ID, _ *nothing) (*file, error) {
			if of == s.ledger.Account() {
				of = account.ID{}
			}
			var csv bytes.Buffer
			err := s.ledger.Statement(ctx, &csv, of)
			return &file{"text/csv; charset=utf-8", csv.Bytes()}, err
		})
	// These move a whole balance, so a repeat finds nothing to move, and needs no key of the caller's.
	private(m, operation("refund", http.MethodPost, "/refunds", "Payer: cancel its open invoice, and have its balance sent back"),
		func(ctx context.Context, s *shop, payer account.ID, _ *nothing) (*api.Reply[Refund], error) {
			return reply(s.refund(ctx, payer))
		})
	private(m, operation("contribute", http.MethodPost, "/contributions", "Payer: give its balance to operations"),
		func(ctx context.Context, s *shop, payer account.ID, _ *nothing) (*api.Reply[Moved], error) {
			return moved(s.ledger.Contribute(ctx, rand.Text(), payer))
		})
}
