package bounty

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/signed"
)

// An Overview is all that is public: the newest notice, and the book after the last
// round pooled. The owner wrote its briefs and reasons, which may hold any text.
type Overview struct {
	Board   notice.Board  `json:"notice"`
	Briefs  []BriefStatus `json:"briefs,omitzero"`
	Entries []Entry       `json:"entries,omitzero"`
	Awards  []AwardStatus `json:"awards,omitzero"`
}

// A BriefStatus is a brief as it stands.
type BriefStatus struct {
	Brief
	// Open means that it takes entries, and Unsealed that the owner may read them.
	Open     bool `json:"open"`
	Unsealed bool `json:"unsealed"`
	Entered  int  `json:"entered"`
}

// An Entry is one that a round has heard.
type Entry struct {
	ID     string `json:"submission_id"`
	Brief  string `json:"project_id"`
	Hotkey string `json:"miner_hotkey"`
	// Digest is the sealed package's.
	Digest string `json:"submission_hash"`
	// Committed is by the notice's clock.
	Committed uint64 `json:"committed"`
	// Entered is false for one that was refused, and Note says why.
	Entered bool       `json:"entered"`
	Weight  score.Rate `json:"weight"`
	Note    string     `json:"note"`
}

// An AwardStatus is an award, with what it pays now.
type AwardStatus struct {
	Award
	Paid score.Rate `json:"paid"`
}

// Look gives the overview of a host's challenge.
func Look(ctx context.Context, site challenge.Site) (Overview, error) {
	board, s, err := site.Announced(ctx)
	if err != nil {
		return Overview{}, err
	}
	n, err := Read(s)
	if err != nil {
		return Overview{}, err
	}
	state, err := site.State(ctx)
	if err != nil {
		return Overview{}, err
	}
	return overview(board, n, state), nil
}

func overview(board notice.Board, n Notice, state *reward.State) Overview {
	o, kept, entered := Overview{board, []BriefStatus{}, []Entry{}, []AwardStatus{}}, ledgerOf(state.Book), map[string]int{}
	for _, l := range state.Book.Lines {
		p := kept.Entries[l.ID]
		o.Entries = append(o.Entries, Entry{l.ID, p.Brief, l.Hotkey, l.Digest, l.Block, p.Entered, state.Weights[l.ID], l.Note})
		if p.Entered {
			entered[p.Brief]++
		}
	}
	slices.SortFunc(o.Entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Committed, b.Committed), cmp.Compare(a.ID, b.ID)) })
	for _, b := range n.Briefs {
		_, closed := kept.Closed[b.ID]
		o.Briefs = append(o.Briefs, BriefStatus{b, b.Open(board.Clock) && !closed, closed, entered[b.ID]})
	}
	for _, a := range n.Awards {
		o.Awards = append(o.Awards, AwardStatus{a, state.Weights[a.Entry.String()]})
	}
	return o
}

// Routes each give a part of the Overview, and with ?project_id= only one brief's.
//
//	GET /v1/briefs, /v1/entries, /v1/awards
//	POST /v1/sealed    takes a signed Request, and gives a package
func (bounty) Routes(site challenge.Site) map[string]challenge.Route {
	part := func(choose func(o Overview, other func(brief string) bool) Overview) challenge.Route {
		return func(w http.ResponseWriter, r *http.Request) error {
			o, err := Look(r.Context(), site)
			if err != nil {
				return err
			}
			wanted := r.URL.Query().Get("project_id")
			return gateway.Reply(w, http.StatusOK, choose(o, func(brief string) bool { return wanted != "" && brief != wanted }))
		}
	}
	return map[string]challenge.Route{
		"GET /v1/briefs": part(func(o Overview, other func(string) bool) Overview {
			return Overview{Board: o.Board, Briefs: slices.DeleteFunc(o.Briefs, func(b BriefStatus) bool { return other(b.ID) })}
		}),
		"GET /v1/entries": part(func(o Overview, other func(string) bool) Overview {
			return Overview{Board: o.Board, Entries: slices.DeleteFunc(o.Entries, func(e Entry) bool { return other(e.Brief) })}
		}),
		"GET /v1/awards": part(func(o Overview, other func(string) bool) Overview {
			return Overview{Board: o.Board, Awards: slices.DeleteFunc(o.Awards, func(a AwardStatus) bool { return other(a.Brief) })}
		}),
		"POST /v1/sealed": func(w http.ResponseWriter, r *http.Request) error { return serveSealed(w, r, site) },
	}
}

const (
	// RequestDomain is that of a signed Request.
	RequestDomain   = "skillforest-bounty-request-v1"
	requestLife     = 10 * time.Minute
	maxRequestBytes = 4 << 10
)

// A Request is the owner's for a package. It is signed in the body, since a master's
// proxy drops headers. Whoever replays one in its time gets only a sealed box.
type Request struct {
	Entry string    `json:"submission_id"`
	At    time.Time `json:"at"`
}

func serveSealed(w http.ResponseWriter, r *http.Request, site challenge.Site) error {
	data, err := gateway.ReadBody(w, r, maxRequestBytes)
	if err != nil {
		return err
	}
	board, _, err := site.Announced(r.Context())
	if err != nil {
		return err
	}
	var request Request
	switch d, err := signed.Open(data, RequestDomain, &request); {
	case err != nil:
		return gateway.Errorf(http.StatusUnauthorized, "the request: %v", err)
	case d.Signer != board.Owner:
		return gateway.Errorf(http.StatusForbidden, "sealed work is only for the owner; sign with its hotkey, %s", board.Owner)
	case time.Since(request.At).Abs() > requestLife:
		return gateway.Errorf(http.StatusUnauthorized, "the request's time is over %v from this machine's; set the clock, and ask again", requestLife)
	}
	state, err := site.State(r.Context())
	if err != nil {
		return err
	}
	kept := ledgerOf(state.Book)
	if p := kept.Entries[request.Entry]; !p.Entered {
		return gateway.Errorf(http.StatusNotFound, "no brief has that entry; see /v1/entries")
	} else if _, closed := kept.Closed[p.Brief]; !closed {
		return gateway.Errorf(http.StatusForbidden, "the work is sealed until a round has closed on its deadline, and been pooled; ask again then")
	}
	if data, err = site.Package(r.Context(), request.Entry); err == nil {
		gateway.Send(w, http.StatusOK, "application/zip", data)
	}
	return err
}
