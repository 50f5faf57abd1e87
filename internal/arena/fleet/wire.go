// Package fleet runs episodes on other machines, through NATS JetStream.
//
// A coordinator puts jobs in a work queue, which gives each to one worker, and to
// another if that one falls silent. All else that a worker says is a request to the
// coordinator, which it may repeat. docs/fleet.md is the manual.
package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

// format is the version of the messages here. It is part of the release that both sides must share.
const format = 1

const (
	queueName      = "SKILLFOREST_JOBS"
	queueSubject   = "skillforest.jobs"
	consumerName   = "workers"
	bucketName     = "SKILLFOREST"
	bucketStream   = "OBJ_" + bucketName // as NATS names it
	requestSubject = "skillforest.coordinator"
	callSubject    = "skillforest.calls"
)

const (
	// maxInlineBytes is well within the 1 MiB that NATS takes by default. More goes through the object store.
	maxInlineBytes = 256 << 10
	maxObjectBytes = 256 << 20
	objectLifetime = 15 * time.Minute
	// jobLifetime is for those that a killed coordinator leaves. It is twice the longest timeout.
	jobLifetime = 48 * time.Hour
	// holdTime is how long a request is held for a model's reply, before the worker is told to ask again.
	holdTime     = 2 * time.Second
	requestTime  = 2 * holdTime
	transferTime = 2 * time.Minute
	retryPause   = 200 * time.Millisecond
)

func releaseOf(version string) string { return fmt.Sprintf("%s (fleet format %d)", version, format) }

// A job is a message in the queue: an episode or, with no Spec, a trial start.
type job struct {
	ID      string `json:"id"`
	Release string `json:"release"`
	// Stage is the digest of a stage.
	Stage  string     `json:"stage"`
	Spec   *plan.Spec `json:"spec,omitempty"`
	Model  string     `json:"model,omitempty"`
	Grader string     `json:"grader,omitempty"`
}

// A request has one of the fields below Delivery.
type request struct {
	Release string `json:"release"`
	Worker  string `json:"worker"`
	Job     string `json:"job,omitempty"`
	// Delivery names one worker's turn at the job.
	Delivery string `json:"delivery,omitempty"`

	Hello *hello `json:"hello,omitempty"`
	// Begin is the digest of the job as it came, so that a worker runs only what the coordinator wrote.
	Begin string `json:"begin,omitempty"`
	// Stock asks for the blob with this digest to be put in the object store.
	Stock string     `json:"stock,omitempty"`
	Model *modelCall `json:"model,omitempty"`
	// Decline says why this worker cannot do the job.
	Decline string  `json:"decline,omitempty"`
	Done    *result `json:"done,omitempty"`
}

type hello struct {
	Slots   int      `json:"slots"`
	Running []string `json:"running"`
}

type modelCall struct {
	model.Call
	Grader bool `json:"grader"`
}

type result struct {
	Trace   *trace.Trace `json:"trace,omitempty"`
	Capped  bool         `json:"capped,omitempty"`
	Sandbox string       `json:"sandbox,omitempty"`
	Caveats []string     `json:"caveats,omitempty"`
}

type answer struct {
	// Release is the coordinator's. If it differs, nothing was done.
	Release string `json:"release"`
	// Again means that the request is to be repeated, and Gone that the job is no longer wanted.
	Again   bool           `json:"again,omitempty"`
	Gone    bool           `json:"gone,omitempty"`
	Lease   time.Duration  `json:"lease,omitempty"`
	Dropped []string       `json:"dropped,omitempty"`
	Outcome *model.Outcome `json:"outcome,omitempty"`
}

// A sighting is a tool call, sent as it is made and with no answer.
type sighting struct {
	Job      string     `json:"job"`
	Delivery string     `json:"delivery"`
	N        int        `json:"n"`
	Call     trace.Call `json:"call"`
}

// A link is a connection to the broker, which is made again whenever it breaks.
type link struct {
	*nats.Conn
	js jetstream.JetStream
}

// The headers of a message whose body is in the object store.
const (
	objectHeader = "Skillforest-Object"
	digestHeader = "Skillforest-Digest"
)

func (l link) wrap(ctx context.Context, subject string, v any) (*nats.Msg, error) {
	m := &nats.Msg{Subject: subject, Data: world.JSON(v)}
	if len(m.Data) <= maxInlineBytes {
		return m, nil
	}
	name, data := "message-"+rand.Text(), m.Data
	m.Data, m.Header = nil, nats.Header{objectHeader: {name}, digestHeader: {digests.Of(data)}}
	return m, l.put(ctx, name, data)
}

func (l link) unwrap(ctx context.Context, m *nats.Msg, v any) (err error) {
	data := m.Data
	if name := m.Header.Get(objectHeader); name != "" {
		if data, err = l.get(ctx, name, m.Header.Get(digestHeader)); err != nil {
			return err
		}
	}
	return json.Unmarshal(data, v)
}

// discard removes a message's object. One that it misses expires.
func (l link) discard(ctx context.Context, m *nats.Msg) {
	if name := m.Header.Get(objectHeader); name != "" {
		_ = l.store(ctx, requestTime, func(ctx context.Context, s jetstream.ObjectStore) error { return s.Delete(ctx, name) })
	}
}

func (l link) store(ctx context.Context, limit time.Duration, do func(context.Context, jetstream.ObjectStore) error) error {
	finding, found := context.WithTimeout(ctx, requestTime)
	defer found()
	s, err := l.js.ObjectStore(finding, bucketName)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return do(ctx, s)
}

func (l link) put(ctx context.Context, name string, data []byte) error {
	return l.store(ctx, transferTime, func(ctx context.Context, s jetstream.ObjectStore) error {
		_, err := s.PutBytes(ctx, name, data)
		return err
	})
}

func (l link) get(ctx context.Context, name, digest string) (data []byte, err error) {
	err = l.store(ctx, transferTime, func(ctx context.Context, s jetstream.ObjectStore) error {
		object, err := s.Get(ctx, name)
		if err != nil {
			return err
		}
		defer object.Close()
		data, err = io.ReadAll(io.LimitReader(object, maxObjectBytes))
		return err
	})
	if err == nil && digests.Of(data) != digest {
		return nil, fmt.Errorf("object %.80s does not match its digest", name)
	}
	return data, err
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
