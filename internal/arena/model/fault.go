package model

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// maxWait bounds one wait between tries, whatever Retry-After says.
const maxWait = 30 * time.Second

// A RequestError is the fault of the request, and so of the agent that sent it.
type RequestError struct {
	Status  int // 400, 413 or 422; 404 for an API that the server lacks
	Message string
}

func (e *RequestError) Error() string { return e.Message }

// A ProviderError is the server's fault, and outlasted the retries. Its message
// gives cause and cure, and never holds the key.
type ProviderError struct {
	Message string
	// Fatal means that every call will fail until the user changes something.
	Fatal bool

	lack   lack
	status int
	said   string // what the server said, with no address or cure
}

func (e *ProviderError) Error() string { return e.Message }

// A faultKind says what to do about a failed try.
type faultKind int

const (
	passing     faultKind = iota // wait and try again
	timedOut                     // the same, but less often
	rateLimited                  // slow every caller down
	fatal                        // stop

	// These are the request's fault, but a change to it may cure the last two.
	badRequest
	wrongLimitName
	limitTooLarge
)

// A lack is what a fault shows the server to be without, if anything.
type lack int

const (
	lacksRoute lack = iota + 1
	lacksTools
	lacksCredit
)

// A fault is one failed try.
type fault struct {
	kind          faultKind
	lack          lack
	status        int
	message, said string
	retryAfter    string // the header
}

func (f *fault) Error() string { return f.message }

// final is the error of a call that ends with this fault.
func (f *fault) final() error {
	if f.kind < badRequest {
		return &ProviderError{Message: f.message, Fatal: f.kind == fatal, lack: f.lack, status: f.status, said: f.said}
	}
	if f.status == http.StatusRequestEntityTooLarge || f.status == http.StatusUnprocessableEntity {
		return &RequestError{Status: f.status, Message: f.message}
	}
	return &RequestError{Status: http.StatusBadRequest, Message: f.message}
}

// wait is the pause after the nth failure in a row: what the server asked for,
// or else between half and all of a backoff that doubles.
func (f *fault) wait(backoff time.Duration, n int) time.Duration {
	if seconds, err := strconv.ParseFloat(f.retryAfter, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
	}
	if at, err := http.ParseTime(f.retryAfter); err == nil && time.Until(at) > 0 {
		return min(time.Until(at), maxWait)
	}
	for ; n > 1 && backoff < maxWait; n-- {
		backoff *= 2
	}
	half := max(0, min(backoff, maxWait)/2)
	return half + rand.N(half+1)
}
