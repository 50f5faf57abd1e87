package web

import (
	"net/http"
	"net/url"
	"strconv"
)

// pageRows is the length of a table.
const pageRows = 50

// A pager is one page of a list.
type pager struct {
	// First and Last count from 1.
	First, Last, Total int
	// Previous and Next are empty at the ends.
	Previous, Next string
}

// paged reads ?page=. One that is out of range, or no number, gives the nearest.
func paged(r *http.Request, total, size int) pager {
	last := max(1, (total+size-1)/size)
	n, _ := strconv.Atoi(r.URL.Query().Get("page"))
	n = min(max(n, 1), last)
	link := func(n int) string {
		query := url.Values{"page": {strconv.Itoa(n)}}
		for _, key := range []string{"challenge", "find"} {
			if value := r.URL.Query().Get(key); value != "" {
				query.Set(key, value)
			}
		}
		return "?" + query.Encode()
	}
	p := pager{First: (n-1)*size + 1, Last: min(n*size, total), Total: total}
	if n > 1 {
		p.Previous = link(n - 1)
	}
	if n < last {
		p.Next = link(n + 1)
	}
	return p
}

func pageOf[T any](r *http.Request, all []T, size int) ([]T, pager) {
	p := paged(r, len(all), size)
	return all[p.First-1 : p.Last], p
}
