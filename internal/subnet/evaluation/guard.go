package evaluation

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/time/rate"
)

// requestsAtOnce bounds the memory that one key's uploads and downloads take.
const requestsAtOnce = 4

type limiter struct {
	rate  *rate.Limiter
	slots chan struct{}
}

// limiters are by key ID, and so are as few as the keys.
type limiters struct{ sync.Map }

func (l *limiters) of(id string, perMinute int) limiter {
	found, _ := l.LoadOrStore(id, limiter{rate.NewLimiter(rate.Limit(perMinute)/60, perMinute), make(chan struct{}, requestsAtOnce)})
	return found.(limiter)
}

type keyInContext struct{}

// caller is the key that guard let in.
func caller(ctx context.Context) Key { return ctx.Value(keyInContext{}).(Key) }

// guard runs before any of a body is read.
func (s *Service) guard(ctx huma.Context, next func(huma.Context)) {
	refuse := func(status int, format string, args ...any) {
		_ = huma.WriteErr(s.station.API, ctx, status, fmt.Sprintf(format, args...)) // the caller has gone
	}
	ctx.SetHeader("Cache-Control", "no-store")
	scheme, secret, _ := strings.Cut(ctx.Header("Authorization"), " ")
	found, err := s.keys(ctx.Context(), `hash = ? AND NOT revoked`, hashOf(strings.TrimSpace(secret)))
	if err != nil {
		s.station.Log.Error("a key cannot be read", "error", err)
		refuse(http.StatusInternalServerError, "the server failed, and has logged why; try again later")
		return
	} else if len(found) == 0 || !strings.EqualFold(scheme, "Bearer") {
		ctx.SetHeader("WWW-Authenticate", "Bearer")
		refuse(http.StatusUnauthorized, "the API key is missing, wrong or revoked; send Authorization: Bearer %s…, with one from this validator's operator", secretPrefix)
		return
	}
	limit := s.limits.of(found[0].ID, s.config.RequestsPerMinute)
	if !limit.rate.AllowN(s.Now(), 1) {
		wait := (time.Minute/time.Duration(s.config.RequestsPerMinute) + time.Second - 1) / time.Second
		ctx.SetHeader("Retry-After", strconv.Itoa(int(wait)))
		refuse(http.StatusTooManyRequests, "a key may make %d requests a minute; slow down", s.config.RequestsPerMinute)
		return
	}
	select {
	case limit.slots <- struct{}{}:
		defer func() { <-limit.slots }()
		next(huma.WithValue(ctx, keyInContext{}, found[0]))
	default:
		ctx.SetHeader("Retry-After", "1")
		refuse(http.StatusTooManyRequests, "a key may have %d requests under way; wait for one to end", requestsAtOnce)
	}
}
