package gateway

import (
	"net/http"
	"slices"
	"strings"
)

// publicPath reports whether a path, as sent, may go to a challenge. Servers differ
// in how they decode and tidy a path, so only one that needs neither passes.
func publicPath(escaped string) bool {
	if escaped == "/" {
		return true
	}
	segments := strings.Split(strings.TrimSuffix(strings.TrimPrefix(escaped, "/"), "/"), "/")
	for i, segment := range segments {
		if strings.Trim(segment, ".") == "" || strings.ContainsFunc(segment, unplain) {
			return false
		}
		// Some routers ignore case, and a suffix such as .json.
		segments[i], _, _ = strings.Cut(strings.ToLower(segment), ".")
	}
	switch segments[0] {
	case "internal", "health", "version", "benchmark-executions":
		return false
	case "benchmark", "benchmarks":
		return !slices.Contains([]string{"run", "execute", "launch"}, segments[len(segments)-1])
	}
	return true
}

func unplain(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~:@=,+", r)
}

// publicHeaders keeps the few that no server trusts. A list of those to drop would
// miss a spelling, or the next framework's override header.
func publicHeaders(from http.Header) http.Header {
	kept := http.Header{}
	for _, name := range []string{
		"Accept", "Accept-Encoding", "Accept-Language", "Access-Control-Request-Headers", "Access-Control-Request-Method", "Cache-Control",
		"Content-Type", "If-Match", "If-Modified-Since", "If-None-Match", "If-Range", "Last-Event-Id", "Origin", "Range", "User-Agent",
	} {
		if values := from[name]; values != nil {
			kept[name] = slices.Clone(values)
		}
	}
	return kept
}

// setOwn sets one of the gateway's headers under both names that BASE has had.
func setOwn(h http.Header, name, value string) {
	h.Set("X-Base-"+name, value)
	h.Set("X-Platform-"+name, value)
}
