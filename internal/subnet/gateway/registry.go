package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type status string

const (
	draft    status = "draft"
	active   status = "active"
	inactive status = "inactive"
)

// A record is a challenge as the operator gave it. It has no field for a container's
// environment or secrets, so none can be shown.
type record struct {
	Outside
	Name, Image, Version, Description string
	Status                            status

	fromFile bool
	proxied  *slots
}

// A listing is any challenge that the gateway or the rules know of.
type listing struct {
	record
	inside *Inside
	// share is the percent in force, and ruled says that the rules set it.
	share float64
	ruled bool
}

func (g *Gateway) loadRegistry(ctx context.Context) error {
	rows, err := g.db.QueryContext(ctx, `SELECT record FROM challenges`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		var c record
		if err := rows.Scan(&text); err != nil {
			return err
		}
		if err := fromJSON(text, &c); err != nil {
			return err
		}
		g.keep(c)
	}
	for _, o := range g.config.Outside {
		if err := o.Validate(); err != nil {
			return err
		}
		if g.outside[o.Slug].fromFile {
			return fmt.Errorf("the outside challenge %s is given twice; remove one", o.Slug)
		}
		g.keep(record{Outside: o, Status: active, fromFile: true})
	}
	return rows.Err()
}

func (g *Gateway) keep(c record) {
	c.URL = strings.TrimRight(c.URL, "/")
	c.proxied = cmp.Or(c.proxied, newSlots(proxiedInFlight, proxiedPerAddress))
	g.outside[c.Slug] = c
}

// list gives every challenge, by slug. Shares that the operator set come out of what
// the rules leave, so they never lessen one that validators must agree on.
func (g *Gateway) list() []listing {
	g.mu.RLock()
	defer g.mu.RUnlock()
	all := map[string]listing{}
	for slug, c := range g.outside {
		all[slug] = listing{record: c}
	}
	for slug, c := range g.inside {
		if all[slug].Status != active {
			all[slug] = listing{record: record{Outside: Outside{Slug: slug}, Status: active}, inside: &c}
		}
	}
	if r := g.view.rules; r != nil {
		for slug, terms := range r.Challenges {
			c := all[slug]
			c.Slug, c.Status, c.share, c.ruled = slug, cmp.Or(c.Status, inactive), terms.Percent.Float(), true
			all[slug] = c
		}
	}
	list := slices.SortedFunc(maps.Values(all), func(a, b listing) int { return strings.Compare(a.Slug, b.Slug) })
	left, wanted := 100.0, 0.0
	for _, c := range list {
		if left -= c.share; !c.ruled && c.Status == active {
			wanted += c.Percent
		}
	}
	for i, c := range list {
		if !c.ruled && c.Status == active && left > dust {
			list[i].share = c.Percent * (left / max(left, wanted))
		}
	}
	return list
}

func (g *Gateway) find(slug string) (listing, bool) {
	list := g.list()
	if i := slices.IndexFunc(list, func(c listing) bool { return c.Slug == slug }); i >= 0 {
		return list[i], true
	}
	return listing{}, false
}

func (g *Gateway) active(slug string) (listing, error) {
	c, _ := g.find(slug)
	if c.Status != active {
		return c, Errorf(http.StatusNotFound, "no challenge %.64q is active here; see /v1/registry", slug)
	}
	return c, nil
}

// public has every field that BASE's clients require. Those that could tell of the
// operator's network or secrets are empty.
func (c listing) public() map[string]any {
	return map[string]any{
		"slug": c.Slug, "name": cmp.Or(c.Name, c.Slug), "image": c.Image, "version": c.Version, "description": c.Description,
		"status": c.Status, "emission_percent": strconv.FormatFloat(c.share, 'f', -1, 64), "share_from_rules": c.ruled,
		"public_proxy_base_path": proxyPrefix + c.Slug, "required_capabilities": []string{"get_weights", "proxy_routes"},
		"internal_base_url": "", "metadata": struct{}{}, "resources": struct{}{}, "volumes": struct{}{}, "env": struct{}{}, "secrets": []string{},
	}
}

func (g *Gateway) serveRegistry(w http.ResponseWriter, _ *http.Request) error {
	challenges := []map[string]any{}
	for _, c := range g.list() {
		if c.Status != draft {
			challenges = append(challenges, c.public())
		}
	}
	v, _ := g.currentView() // until the chain is read, the owner's UID is taken to be 0
	owner, _ := v.Neuron(v.OwnerHotkey)
	return Reply(w, http.StatusOK, map[string]any{"network": "base", "api_version": "1.0", "master_uid": owner.UID, "challenges": challenges})
}
