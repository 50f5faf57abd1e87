// Package deployed makes an agent of a service that runs elsewhere.
// docs/deployed.md is the contract.
package deployed

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/agent/endpoint"
	"skillforest/internal/arena/agent/program/answer"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	maxReplyBytes = 1 << 20
	quotedRunes   = 200
)

type service struct {
	Config
	hub *Hub
	// base is the hub's address as the service must dial it.
	base   string
	client *http.Client
	censor *strings.Replacer
}

// A posting is the brief, with the variables that a program would get.
type posting struct {
	world.Brief
	Endpoint map[string]string `json:"endpoint"`
}

func (s *service) Act(ctx context.Context, brief world.Brief, session agent.Session) (agent.Answer, error) {
	var began atomic.Bool
	handler := endpoint.New(brief, session)
	path, expire := s.hub.open(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began.Store(true)
		handler.ServeHTTP(w, r)
	}))
	a, err := s.post(ctx, posting{brief, endpoint.Variables(s.base+path, session.Model())})
	expire()
	// Once it has begun on a task, no fault of its own earns it a second try.
	if err != nil && began.Load() && !errors.As(err, new(*agent.Failure)) {
		err = &agent.Failure{Ending: trace.Crashed, Detail: err.Error()}
	}
	return a, err
}

func (s *service) post(ctx context.Context, p posting) (agent.Answer, error) {
	body := world.JSON(p)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL.String(), bytes.NewReader(body))
	if err != nil {
		return agent.Answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, s.Header)
	request.Host = s.Header.Get("Host")

	response, err := s.client.Do(request)
	if err != nil {
		return agent.Answer{}, s.transportFault(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch text := s.censor.Replace(strings.ToValidUTF8(string(reply), "\uFFFD")); {
	case err != nil:
		return agent.Answer{}, s.transportFault(err)
	case response.StatusCode/100 != 2:
		return agent.Answer{Stderr: text}, s.statusFault(response.StatusCode, text)
	case len(reply) > maxReplyBytes:
		return agent.Answer{}, &agent.Failure{Ending: trace.Flooded, Detail: "its reply is over " + textfile.Size(maxReplyBytes)}
	default:
		return answer.Parse(text), nil
	}
}

// transportFault blames the agent only for dropping a task that it had taken.
func (s *service) transportFault(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &agent.Failure{Ending: trace.Crashed, Detail: "it closed the connection without an answer"}
	}
	// Unwrapping drops the URL, whose query may hold a secret.
	return fmt.Errorf("%s cannot be reached (%w); check that it is up", Name(s.URL), cmp.Or(errors.Unwrap(err), err))
}

func (s *service) statusFault(status int, body string) error {
	said := fmt.Sprintf("%s answered %d %s", Name(s.URL), status, http.StatusText(status))
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return &agent.FatalError{Reason: said + "; pass its credentials with --header"}
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3:
		return &agent.FatalError{Reason: said + "; give the exact URL that takes the task by POST"}
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		return errors.New(said + "; lower --jobs")
	}
	return &agent.Failure{Ending: trace.Crashed, Detail: said + ": " + textfile.OneLine(body, quotedRunes)}
}
