package evaluation

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"skillforest/internal/arena/run"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/web/api"
)

const pageSize = 50

func location(id string) string { return api.Prefix + "/evaluations/" + id }

// An Account is a key with its limits.
type Account struct {
	Key
	RequestsPerMinute int `json:"requests_per_minute"`
	JobsPerDay        int `json:"evaluations_per_day"`
	OpenJobs          int `json:"open_evaluations"`
	MaxTasks          int `json:"max_tasks"`
	KeepDays          int `json:"keep_days"`
}

// An EvaluationList is a page of a key's, newest first.
type EvaluationList struct {
	Evaluations []Evaluation `json:"evaluations"`
	Next        int64        `json:"next,omitempty" doc:"The cursor of the next page"`
}

type upload struct {
	Tasks       int      `query:"tasks" default:"48" minimum:"1" doc:"Over all suites. Each costs a credit"`
	Trials      int      `query:"trials" default:"2" minimum:"1" maximum:"2" doc:"How often each variant of a task is played"`
	Suites      []string `query:"suites" maxItems:"16" doc:"Built-in ones, with commas between; by default all. A level needs all"`
	Filename    string   `query:"filename" pattern:"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$" patternDescription:"a plain name, such as agent.py" doc:"If the body is one file and no archive, its name"`
	Idempotency string   `header:"Idempotency-Key" maxLength:"200" doc:"A repeat with the same one gives the first evaluation, and costs nothing"`
	RawBody     []byte   `contentType:"application/octet-stream"`
}

// Resolve implements huma.Resolver. A form would be taken for the file, and charged for.
func (*upload) Resolve(ctx huma.Context) []error {
	if strings.HasPrefix(strings.ToLower(ctx.Header("Content-Type")), "multipart/") {
		return []error{huma.Error415UnsupportedMediaType("the body is a form; send the file itself, as curl's --data-binary @FILE does")}
	}
	return nil
}

type accepted struct {
	Location string `header:"Location"`
	Body     Evaluation
}

type one struct {
	ID string `path:"id"`
}

type document struct {
	Type   string `header:"Content-Type"`
	Policy string `header:"Content-Security-Policy"`
	Body   []byte
}

// register adds an operation that needs a key.
func register[I, O any](s *Service, op huma.Operation, serve func(ctx context.Context, key string, in *I) (*O, error)) {
	op.Tags, op.Security, op.Middlewares = []string{"Evaluations"}, []map[string][]string{{"key": {}}}, huma.Middlewares{s.guard}
	op.Errors = append(op.Errors, http.StatusUnauthorized, http.StatusTooManyRequests)
	api.Register(s.station.API, s.station.Log, op, func(ctx context.Context, in *I) (*O, error) { return serve(ctx, caller(ctx).ID, in) })
}

func reply[T any](body T, err error) (*api.Reply[T], error) { return &api.Reply[T]{Body: body}, err }

func operation(id, method, path, summary string, errors ...int) huma.Operation {
	return huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, Errors: errors}
}

func download(id, path, summary, contentType string) huma.Operation {
	op := operation(id, http.MethodGet, path, summary, http.StatusNotFound, http.StatusConflict, http.StatusGone)
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{contentType: {}}}}
	return op
}

func (s *Service) serve() {
	s.station.API.OpenAPI().Components.SecuritySchemes = map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer", Description: "An API key from the validator's operator"}}
	register(s, operation("get-account", http.MethodGet, "/account", "The key's credits and limits"),
		func(ctx context.Context, _ string, _ *struct{}) (*api.Reply[Account], error) {
			c := s.config
			return reply(Account{caller(ctx), c.RequestsPerMinute, c.JobsPerDay, c.OpenJobs, c.MaxTasks, c.KeepDays}, nil)
		})

	order := operation("order-evaluation", http.MethodPost, "/evaluations", "Upload an agent or a skill, as a zip, a tar or one file",
		http.StatusPaymentRequired, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType)
	order.RejectUnknownQueryParameters = true // a misspelt one would be charged at its default
	order.DefaultStatus, order.MaxBodyBytes, order.BodyReadTimeout = http.StatusAccepted, challenge.MaxPackageBytes, 2*time.Minute
	register(s, order, func(ctx context.Context, key string, in *upload) (*accepted, error) {
		e, err := s.Place(ctx, key, Order{in.RawBody, in.Filename, in.Tasks, in.Trials, in.Suites, in.Idempotency})
		return &accepted{location(e.ID), e}, err
	})
	register(s, operation("list-evaluations", http.MethodGet, "/evaluations", "The key's evaluations, newest first"), s.list)
	register(s, operation("get-evaluation", http.MethodGet, "/evaluations/{id}", "Its progress, and then its scores and certificate", http.StatusNotFound),
		func(ctx context.Context, key string, in *one) (*api.Reply[Evaluation], error) {
			return reply(s.Get(ctx, key, in.ID))
		})
	register(s, operation("delete-evaluation", http.MethodDelete, "/evaluations/{id}", "Stop it and remove it. The credits come back if it had not begun", http.StatusNotFound),
		func(ctx context.Context, key string, in *one) (*struct{}, error) {
			return nil, s.Delete(ctx, key, in.ID)
		})
	register(s, operation("revoke-certificate", http.MethodDelete, "/evaluations/{id}/certificate", "Revoke its certificate for good", http.StatusNotFound), s.revoke)

	register(s, operation("get-report", http.MethodGet, "/evaluations/{id}/report", "All its figures", http.StatusNotFound, http.StatusConflict, http.StatusGone),
		func(ctx context.Context, key string, in *one) (*api.Reply[Report], error) {
			return reply(s.report(ctx, key, in.ID))
		})
	register(s, download("get-report-page", "/evaluations/{id}/report.html", "The report as one page, with the worst failures told", "text/html"),
		func(ctx context.Context, key string, in *one) (*document, error) {
			_, dir, err := s.finished(ctx, key, in.ID)
			if err != nil {
				return nil, err
			}
			data, err := os.ReadFile(filepath.Join(dir, run.ReportFile))
			return &document{"text/html; charset=utf-8", "sandbox; default-src 'none'; style-src 'unsafe-inline'", data}, err
		})
	register(s, download("get-run", "/evaluations/{id}/run.zip", "The run, which show and verify read once it is unpacked", "application/zip"), s.run)
}

func (s *Service) list(ctx context.Context, key string, in *struct {
	Cursor int64 `query:"cursor" minimum:"0" maximum:"1000000000" doc:"The next of the page before"`
}) (*api.Reply[EvaluationList], error) {
	// The cursor counts the key's own, since a row's number would tell how many others have.
	found, err := s.evaluations(ctx, key, `true ORDER BY position DESC LIMIT ? OFFSET ?`, pageSize+1, in.Cursor)
	page := EvaluationList{Evaluations: found}
	if len(found) > pageSize {
		page = EvaluationList{found[:pageSize], in.Cursor + pageSize}
	}
	for i := 0; i < len(page.Evaluations) && err == nil; i++ {
		err = s.refresh(ctx, &page.Evaluations[i])
	}
	return reply(page, err)
}

func (s *Service) revoke(ctx context.Context, key string, in *one) (*api.Reply[Evaluation], error) {
	e, err := s.Get(ctx, key, in.ID)
	if err != nil {
		return nil, err
	} else if e.Certificate == nil {
		return nil, gateway.Errorf(http.StatusNotFound, "the evaluation has no certificate; see %s", location(e.ID))
	} else if _, err := s.issuer.Revoke(ctx, e.Certificate.ID, "its holder withdrew it"); err != nil {
		return nil, err
	}
	return reply(s.Get(ctx, key, in.ID))
}

func (s *Service) run(ctx context.Context, key string, in *one) (*huma.StreamResponse, error) {
	e, dir, err := s.finished(ctx, key, in.ID)
	return &huma.StreamResponse{Body: func(w huma.Context) {
		w.SetHeader("Content-Type", "application/zip")
		w.SetHeader("Content-Disposition", `attachment; filename="`+e.ID+`.zip"`)
		if err := zipRun(w.BodyWriter(), dir, e.ID); err != nil && ctx.Err() == nil {
			s.station.Log.Error("a run cannot be sent", "evaluation", e.ID, "error", err)
		}
	}}, err
}
