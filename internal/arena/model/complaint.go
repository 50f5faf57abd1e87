package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A complaint is an error as the server told it. Its text may hold the key.
type complaint struct {
	status int
	code   string // such as "insufficient_quota"
	text   string
}

func (c *complaint) Error() string { return c.text }

// readComplaint takes the shapes in use: {"error": {"message": …}},
// {"error": "…"}, {"message": …}, {"detail": …}, any of them in a list, and
// plain text. Under a status of 200, the body's own code stands for the status.
func readComplaint(status int, data []byte) *complaint {
	c := &complaint{status: status}
	var body any
	if json.Unmarshal(data, &body) == nil {
		c.text = c.read(body)
		data = encode(body) // undoes escapes, which would hide the key from redaction
	}
	c.text = cmp.Or(c.text, strings.TrimSpace(string(data)))
	if c.status/100 == 2 {
		c.status = http.StatusBadGateway
	}
	return c
}

func (c *complaint) read(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case []any:
		if len(v) > 0 {
			return c.read(v[0])
		}
	case map[string]any:
		if n, ok := v["code"].(float64); ok && c.status/100 == 2 && n >= 400 && n < 600 {
			c.status = int(n)
		}
		if code, ok := v["code"].(string); ok {
			c.code = code
		}
		for _, field := range []string{"error", "message", "detail", "msg"} {
			if text := c.read(v[field]); text != "" {
				// OpenRouter keeps the provider's own words here.
				meta, _ := v["metadata"].(map[string]any)
				raw, _ := meta["raw"].(string)
				return strings.TrimSpace(text + " " + raw)
			}
		}
	}
	return ""
}

// Servers agree on no codes for these causes, so their words must do.
var (
	overfull = regexp.MustCompile(`context[ _](length|size|window)|exceed\w* (the )?(\w+ )?context|(prompt|input) is too long|request too large|input token count`)
	flagged  = regexp.MustCompile(`moderation|flagged`)
	// tooLarge is tried only on a refusal that names the completion limit.
	tooLarge  = regexp.MustCompile(`too (large|big|high)|at most|less than|greater than|exceed|range|maximum|<=`)
	limitName = regexp.MustCompile(`max_(completion_|new_|output_)?tokens|in the (completion|output)|output tokens`)

	noModel  = regexp.MustCompile(`model_not_found|not a valid model|(invalid|unknown|no such) model|model \S+ (does not exist|not found)|model not (found|exist)`)
	noKey    = regexp.MustCompile(`(invalid|incorrect)[ _]api[ _]key|api key not valid|pass a valid api key`)
	noCredit = regexp.MustCompile(`insufficient_quota|credit balance is too low`)
	noRoute  = regexp.MustCompile(`not implemented|(unexpected|unknown|unsupported) (endpoint|route|path)`)
	noTools  = regexp.MustCompile(`does not support tools|--enable-auto-tool-choice|--jinja|support tool use`)

	escape = regexp.MustCompile(`\\+u00[0-7][0-9a-f]`)
)

// refused decides whose fault a complaint about request is.
func (s *server) refused(c *complaint, header http.Header, request []byte) *fault {
	words := strings.ToLower(c.code + " " + c.text)
	// Servers quote requests, and an agent must not stop a run by being quoted.
	says := func(cause *regexp.Regexp) bool {
		found := cause.FindString(words)
		return found != "" && !cause.MatchString(unescape(request))
	}
	is := func(statuses ...int) bool { return slices.Contains(statuses, c.status) }
	what := strings.TrimSuffix(fmt.Sprintf("answered %d: %s", c.status, s.quote(c.text)), ": ")
	own := func(kind faultKind) *fault {
		return &fault{kind: kind, message: "the model server " + what}
	}
	invalid := is(http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity)

	var f *fault
	switch {
	case c.status/100 == 3:
		f = s.fault(fatal, "redirects to "+s.quote(withoutQuery(header.Get("Location"))), "if you trust that address, set --model-url to it")
	case is(http.StatusPaymentRequired) || says(noCredit):
		f = s.fault(fatal, what, "add credit, then run again")
		f.lack = lacksCredit
	case is(http.StatusForbidden) && flagged.MatchString(words):
		f = own(badRequest)
	case is(http.StatusUnauthorized, http.StatusForbidden) || says(noKey):
		f = s.fault(fatal, what, "set OPENAI_API_KEY to a key that may use this model")
	case says(noTools):
		f = s.fault(fatal, what, toolsCure)
		f.lack = lacksTools
	case is(http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone) || says(noModel):
		f = s.fault(fatal, what, fmt.Sprintf("check that it serves --model %q, and --model-url, which usually ends in /v1", s.model))
		if !says(noModel) {
			f.lack = lacksRoute
		}
	case invalid && limitName.MatchString(words) && tooLarge.MatchString(words):
		f = own(limitTooLarge)
	case invalid && strings.Contains(words, "max_completion_tokens"):
		f = own(wrongLimitName)
	case invalid || overfull.MatchString(words):
		f = own(badRequest)
	case is(http.StatusTooManyRequests):
		f = s.fault(rateLimited, what, "lower --jobs, or run again when the quota is back")
	case isTimeout(c.status):
		f = s.fault(timedOut, what, "lower --jobs, or try again later")
	case is(http.StatusNotImplemented) || says(noRoute):
		f = s.fault(passing, what, baseCure)
		f.lack = lacksRoute
	default:
		f = s.fault(passing, what, "check its log, or try again later")
	}
	f.said, f.status, f.retryAfter = what, c.status, header.Get("Retry-After")
	return f
}

// unescape returns JSON in lower case, with \u escapes of ASCII undone.
func unescape(data []byte) string {
	return strings.ToLower(escape.ReplaceAllStringFunc(strings.ToLower(string(data)), func(e string) string {
		n, _ := strconv.ParseUint(e[len(e)-2:], 16, 8)
		return string(rune(n))
	}))
}

// isTimeout reports whether a proxy stopped waiting for a model that worked on.
func isTimeout(status int) bool {
	const cloudflareTimeout = 524
	return status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout || status == cloudflareTimeout
}
