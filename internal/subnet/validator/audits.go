package validator

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
)

func (r routes) serveAudits(mux *http.ServeMux) {
	var one sync.Mutex // an overview reads many rounds, so callers take turns
	mux.Handle("GET "+audit.Path, gateway.Handler(r.log, func(w http.ResponseWriter, req *http.Request) error {
		one.Lock()
		overview, err := r.Audits(req.Context())
		if one.Unlock(); err != nil {
			return err
		}
		return gateway.Reply(w, http.StatusOK, overview)
	}))
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request, *audit.Ledger) error{
		"GET " + audit.Path + "/{slug}/documents":                getPage,
		"GET " + audit.Path + "/{slug}/documents/{digest}":       r.getDocument,
		"GET " + audit.Path + "/{slug}/closes/{n}":               getClose,
		"GET " + audit.Path + "/{slug}/evidence/{digest}/{seat}": r.getEvidence,
		"POST " + audit.Path + "/{slug}/disputes":                r.postDispute,
	} {
		mux.Handle(pattern, gateway.Handler(r.log, func(w http.ResponseWriter, req *http.Request) error {
			err := round.ErrNotFound
			if l := r.lane(req.PathValue("slug")); l != nil {
				err = serve(w, req, l.ledger)
			}
			if refusal, ok := errors.AsType[*audit.Refusal](err); ok {
				return gateway.Errorf(http.StatusBadRequest, "%s", refusal.Reason)
			} else if errors.Is(err, round.ErrNotFound) {
				return gateway.Errorf(http.StatusNotFound, "this validator does not have that; see %s, or ask another", audit.Path)
			}
			return err
		}))
	}
}

// Audits says how validators have fared with each other.
func (v *Validator) Audits(ctx context.Context) (o audit.Overview, err error) {
	o = audit.Overview{Hotkey: v.parts.Hotkey.ID(), Netuid: v.config.Netuid, Scoring: challenge.Scoring(), Challenges: map[string]*audit.Report{}}
	for _, l := range v.allLanes() {
		if o.Challenges[l.Slug], err = l.ledger.Report(ctx); err != nil {
			break
		}
	}
	return o, err
}

func getPage(w http.ResponseWriter, req *http.Request, l *audit.Ledger) error {
	text := req.URL.Query().Get("after")
	after, err := strconv.ParseInt(text, 10, 64)
	if text != "" && err != nil {
		return gateway.Errorf(http.StatusBadRequest, "after is %.40q; give a document's position", text)
	}
	page, err := l.Page(req.Context(), after)
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, page)
}

func (r routes) getDocument(w http.ResponseWriter, req *http.Request, l *audit.Ledger) error {
	queue, _ := r.queueOf(w, req, "documents", l)
	w.Header().Del("WWW-Authenticate")
	leave, err := r.turns.take(req.Context(), queue)
	if err != nil {
		return err
	}
	defer leave()
	data, err := l.Document(req.Context(), req.PathValue("digest"))
	if err == nil {
		gateway.Send(w, http.StatusOK, "application/json", data)
	}
	return err
}

func getClose(w http.ResponseWriter, req *http.Request, l *audit.Ledger) error {
	number, err := strconv.ParseUint(req.PathValue("n"), 10, 63)
	if err != nil {
		return gateway.Errorf(http.StatusBadRequest, "%.40q is not a round; give a number from 1", req.PathValue("n"))
	}
	c, err := l.CloseOf(req.Context(), number)
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, c)
}

// queueOf gives each validator turns of its own, since one whose round or evidence cannot be
// had loses credibility. All others share a queue, and refusal says why they are no validator.
func (r routes) queueOf(w http.ResponseWriter, req *http.Request, what string, l *audit.Ledger) (queue string, refusal error) {
	hotkey, now, refusal := r.caller(w, req, 0)
	if refusal != nil {
		return what, refusal
	} else if !remote.MayHold(now.Subnet, now.named(), hotkey) {
		return what, errForValidators
	}
	return what + " " + l.Slug + " " + hotkey.String(), nil
}

func (r routes) getEvidence(w http.ResponseWriter, req *http.Request, l *audit.Ledger) error {
	queue, refusal := r.queueOf(w, req, "evidence", l)
	now := r.current()
	leave, err := r.turns.take(req.Context(), queue)
	if err != nil {
		return err
	}
	defer leave()

	digest, seat := req.PathValue("digest"), req.PathValue("seat")
	signed, c, err := l.Round(req.Context(), digest)
	if err != nil {
		return err
	}
	secrecy, err := l.Secrecy(req.Context(), now.Board, now.history, audit.SecretsOf(signed, c), seat)
	if err != nil {
		return err
	} else if refusal == nil && secrecy.Suite && len(now.named()) == 0 {
		refusal = errForValidators
	}
	if refusal != nil && !secrecy.Public() {
		return refusal
	}
	f, err := l.OpenExhibit(req.Context(), digest, seat)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	} else if refusal != nil && !audit.OnlyRuns(f, info.Size()) {
		return refusal
	}
	w.Header().Del("WWW-Authenticate")
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	gateway.Send(w, http.StatusOK, "application/zip", nil)
	_, _ = io.Copy(w, f) // the caller has gone, or sees that it is short
	return nil
}

var errForValidators = gateway.Errorf(http.StatusForbidden, "that evidence shows a private suite, attack or package, and is only for the validators that the rules name; ask the owner to name your hotkey")

// postDispute takes one from anyone, since its signature says whose it is.
func (r routes) postDispute(w http.ResponseWriter, req *http.Request, l *audit.Ledger) error {
	now, err := r.readView()
	if err != nil {
		return err
	}
	leave, err := r.turns.take(req.Context(), "disputes")
	if err != nil {
		return err
	}
	defer leave()
	data, err := gateway.ReadBody(w, req, audit.MaxDocumentBytes)
	if err != nil {
		return err
	}
	var filing audit.Filing
	if json.Unmarshal(data, &filing) != nil {
		return gateway.Errorf(http.StatusBadRequest, "the body is not a dispute with its round; send one with skillforest dispute")
	}
	filed, err := l.File(req.Context(), filing, now.Block.Number)
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, filed)
}

// auditMetrics are read from the ledgers at each scrape.
type auditMetrics struct{ *Validator }

// Describe implements prometheus.Collector. Describing nothing lets the labels come and go.
func (auditMetrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m auditMetrics) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	overview, err := m.Audits(ctx)
	if err != nil {
		m.log.Error("the ledgers cannot be read", "error", err)
		return
	}
	for slug, report := range overview.Challenges {
		gauges := func(name, help, label string, values map[string]float64) {
			desc := prometheus.NewDesc("skillforest_"+name, help, []string{"challenge", label}, nil)
			for key, value := range values {
				out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, slug, key)
			}
		}
		credibility, fates, verdicts := map[string]float64{}, map[string]float64{}, map[string]float64{}
		audited, collusions := map[string]float64{"scored": 0, "replayed": 0}, map[string]float64{}
		for hotkey, rate := range report.Credibility {
			credibility[hotkey] = rate.Float()
		}
		for _, c := range report.Collusions {
			for _, hotkey := range c.Validators {
				collusions[hotkey]++
			}
		}
		for _, r := range report.Rounds {
			for _, p := range r.Validators {
				if fates[string(p.Fate)]++; p.Audit != nil {
					audited["scored"] += float64(p.Audit.Episodes)
					audited["replayed"] += float64(p.Audit.Replayed)
				}
			}
			for _, d := range r.Disputes {
				verdicts[string(d.Verdict)]++
			}
		}
		gauges("credibility", "A validator's credibility.", "validator", credibility)
		gauges("collusions", "The recorded collusions that a validator had a part in.", "validator", collusions)
		gauges("recent_rounds", "Validators' rounds of the last 8 closes.", "fate", fates)
		gauges("recent_disputes", "Disputes of those rounds.", "verdict", verdicts)
		gauges("recent_audited_episodes", "Peers' episodes in those rounds that this validator checked.", "how", audited)
	}
}
