package model

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, with the default retries and no network.

type roundTrip func() (*http.Response, error)

func (f roundTrip) RoundTrip(*http.Request) (*http.Response, error) { return f() }

func respond(status int, retryAfter string) (*http.Response, error) {
	body := io.NopCloser(strings.NewReader(whole(`{"content":"ok"}`, "stop")))
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Body: body}, nil
}

// crowd has callers make several calls each, and counts the failed ones.
func crowd(t *testing.T, callers, each int, server roundTrip) (failed int64, took time.Duration) {
	c, err := New(Config{URL: "http://127.0.0.1/v1", Name: "m"})
	if err != nil {
		t.Fatal(err)
	}
	c.server.http.Transport = server
	start := time.Now()
	var failures atomic.Int64
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			for range each {
				if _, err := c.Chat(t.Context(), []byte(hello), 0); blame(err) == "provider" {
					failures.Add(1)
				} else if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	return failures.Load(), time.Since(start)
}

func TestDeadServerIsGivenUpWithinTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed, took := crowd(t, 32, 1, func() (*http.Response, error) { return nil, syscall.ECONNREFUSED })
		if failed != 32 || took > 10*time.Second {
			t.Errorf("%d failed in %v", failed, took)
		}
	})
}

func TestRetryAfterIsHonouredUpToACap(t *testing.T) {
	const epoch = "Sat, 01 Jan 2000 00:00:" // where synctest's clock starts
	for header, want := range map[string]time.Duration{"7": 7 * time.Second, "86400": maxWait, epoch + "09 GMT": 9 * time.Second} {
		for _, status := range []int{429, 503} {
			synctest.Test(t, func(t *testing.T) {
				var tried atomic.Bool
				failed, took := crowd(t, 1, 1, func() (*http.Response, error) {
					if tried.Swap(true) {
						return respond(200, "")
					}
					return respond(status, header)
				})
				if failed != 0 || took != want {
					t.Errorf("%d with Retry-After %s: %d failed in %v, want %v", status, header, failed, took, want)
				}
			})
		}
	}
}

func TestBackoffDoublesWithJitter(t *testing.T) {
	for n, most := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 99: maxWait} {
		seen := map[time.Duration]bool{}
		for range 20 {
			wait := new(fault).wait(time.Second, n)
			if seen[wait] = true; wait < most/2 || wait > most {
				t.Errorf("wait %d is %s, want half to all of %s", n, wait, most)
			}
		}
		if len(seen) == 1 {
			t.Errorf("wait %d is always the same", n)
		}
	}
}

func TestCallersSlowDownToWhatTheServerTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var refusals atomic.Int64
		seats := make(chan struct{}, 4)
		failed, _ := crowd(t, 32, 10, func() (*http.Response, error) {
			select {
			case seats <- struct{}{}:
				time.Sleep(2 * time.Second)
				<-seats
				return respond(200, "")
			default:
				refusals.Add(1)
				return respond(429, "")
			}
		})
		if failed != 0 || refusals.Load() > 160 {
			t.Errorf("of 320 calls %d failed, with %d refusals", failed, refusals.Load())
		}
	})
}

func TestSpentQuotaFailsAllCallersTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed, took := crowd(t, 32, 1, func() (*http.Response, error) { return respond(429, "") })
		if failed != 32 || took > 32*time.Second {
			t.Errorf("%d failed in %v", failed, took)
		}
	})
}
