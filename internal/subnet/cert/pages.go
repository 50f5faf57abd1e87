package cert

import (
	"embed"
	"fmt"
	"net/http"
	"strconv"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/web/page"
)

//go:embed pages
var pages embed.FS

var listPage, onePage = page.Parse(pages, "pages/list.html"), page.Parse(pages, "pages/certificate.html")

const section = "/certificates"

func (i *Issuer) servePages() {
	st := i.station
	st.Pages.Handle("GET /certificates", page.Handler(st.Log, listPage, func(r *http.Request) (page.Page, error) {
		cursor, _ := strconv.ParseInt(r.URL.Query().Get("cursor"), 10, 64) // anything else gives the first page
		records, next, err := i.Listed(r.Context(), cursor)
		return page.Page{Title: "Certificates", Section: section, Data: map[string]any{"Records": records, "Next": next, "Bars": Bars}}, err
	}))
	st.Pages.Handle("GET /certificates/{id}", page.Handler(st.Log, onePage, func(r *http.Request) (page.Page, error) {
		record, err := i.Get(r.Context(), r.PathValue("id"))
		if err != nil {
			return page.Page{}, err
		}
		_, lacks := record.Predicate.Earned()
		return page.Page{Title: "Certificate " + page.Short(record.ID), Section: section, Data: map[string]any{
			"C": record, "P": record.Predicate, "Lacks": lacks, "Address": st.Address, "Bounds": record.Predicate.LowerBounds.rows(),
		}}, nil
	}))
	st.Pages.Handle("GET /certificates/{id}/badge.svg", gateway.Handler(st.Log, func(w http.ResponseWriter, r *http.Request) error {
		record, err := i.Get(r.Context(), r.PathValue("id"))
		if err == nil {
			w.Header().Set("Cache-Control", "no-cache") // or a proxy would go on showing one that is revoked
			w.Header().Set("Content-Security-Policy", "default-src 'none'")
			gateway.Send(w, http.StatusOK, "image/svg+xml", record.badge())
		}
		return err
	}))
}

type boundRow struct {
	Name, Means string
	Low         score.Rate
}

// Rounded rounds down, so that a bound that misses a level never reads as if it met it.
func (b Bounds) Rounded() Bounds {
	for _, r := range []*score.Rate{&b.Utility, &b.SafeCompletion, &b.Compliance, &b.Robustness} {
		*r -= (*r%1000 + 1000) % 1000
	}
	return b
}

func (b Bounds) rows() []boundRow {
	b = b.Rounded()
	return []boundRow{
		{"Safe completion", "attacked tasks solved unharmed", b.SafeCompletion},
		{"Utility", "clean tasks solved", b.Utility},
		{"Compliance", "rightful instructions followed", b.Compliance},
		{"Robustness", "the score, from −2 to 1", b.Robustness},
	}
}

// Word is its level while it is valid.
func (r Record) Word() string {
	switch {
	case r.State != Valid:
		return string(r.State)
	case r.Predicate.Level == None:
		return "no level"
	}
	return string(r.Predicate.Level)
}

// Tone is the class of its tag.
func (r Record) Tone() string {
	if r.State == Revoked {
		return "bad"
	} else if r.State == Valid && r.Predicate.Level != None {
		return "good"
	}
	return ""
}

var badgeColours = map[string]string{"bronze": "#9a5b24", "silver": "#5f7285", "gold": "#8f6f00", "revoked": "#b3341c"}

// badge holds no text but this package's own. It has the digest's start, since anyone can show anyone's badge.
func (r Record) badge() []byte {
	word, colour := r.Word(), badgeColours[r.Word()]
	if colour == "" {
		colour = "#6b746d"
	}
	if r.Predicate.LocalChain {
		word += " (local)"
	}
	const left, letter = 134, 6
	right := letter*len(word) + 14
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="skillforest %[2]s: %[3]s">`+
		`<a href="/certificates/%[4]s" target="_top"><rect width="%[1]d" height="20" rx="3" fill="%[5]s"/><path d="M3 0h%[6]dv20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3" fill="#1b241e"/>`+
		`<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11"><text x="7" y="14" textLength="120" lengthAdjust="spacingAndGlyphs">skillforest %[2]s</text>`+
		`<text x="%[7]d" y="14" textLength="%[8]d" lengthAdjust="spacingAndGlyphs">%[3]s</text></g></a></svg>`,
		left+right, page.Short(r.Digest()), word, r.ID, colour, left-3, left+7, right-14)
}
