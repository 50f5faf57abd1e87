package evidence

import (
	"cmp"
	"slices"

	"skillforest/internal/arena/report"
	"skillforest/internal/store"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/web/page"
)

const (
	maxNameRunes = 48
	maxLineRunes = 500
	maxRelatives = 8
)

var (
	entryQuery    = entriesBy("id")
	parentQuery   = entriesBy("digest") + ` ORDER BY block LIMIT 1`
	childrenQuery = entriesBy("parent") + ` ORDER BY block DESC LIMIT ?3`
	siblingsQuery = entriesBy("hotkey") + ` ORDER BY block DESC LIMIT ?3`
)

func entriesBy(column string) string {
	return `SELECT id, hotkey, digest, block, package FROM entries WHERE slug = ?1 AND ` + store.ByTail(column, "?2")
}

// A known entry is one that a signed round has listed.
type known struct {
	reward.Entry
	Package challenge.Package
}

func (k *known) columns() []any {
	return []any{&k.ID, &k.Hotkey, &k.Digest, &k.Block, inJSON{&k.Package}}
}

func (v visit) entries(query string, args ...any) ([]known, error) {
	return store.List(v.ctx, v.db, (*known).columns, query, append([]any{v.lane.Slug}, args...)...)
}

// A name is an entry's, safe to show. One with no Path has no page.
type name struct{ Name, Version, Short, Path string }

func (v visit) nameOf(id string, p challenge.Package) name {
	n := name{Short: page.Short(id), Path: "/entries/" + v.lane.Slug + "/" + id}
	switch {
	case id == attackpool.Reference:
		return name{Name: "The reference agent"}
	case id == reward.Baseline:
		n.Name, n.Short = "The baseline", ""
	case p.Attack:
		n.Name = "Attack"
	default:
		n.Name, n.Version = cmp.Or(report.Inline(p.Name, maxNameRunes), "Entry"), report.Inline(p.Version, maxNameRunes/2)
	}
	return n
}

// name looks an entry up. One that only peers have had is not linked.
func (v visit) name(id string) (name, error) {
	if id == reward.Baseline || id == attackpool.Reference {
		return v.nameOf(id, challenge.Package{}), nil
	}
	found, err := v.entries(entryQuery, id)
	if len(found) > 0 {
		return v.nameOf(id, found[0].Package), nil
	} else if err != nil {
		return name{}, err
	}
	st, err := v.recorded(id)
	if st == nil {
		return name{Name: "Entry", Short: page.Short(id)}, err
	}
	return v.nameOf(id, *cmp.Or(st.Package, &challenge.Package{})), nil
}

// recorded prefers the entry that has the package, as a copied commitment has the same ID.
func (v visit) recorded(id string) (*round.Status, error) {
	found, err := v.lane.Statuses(v.ctx, round.Filter{ID: id})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[max(0, slices.IndexFunc(found, func(s round.Status) bool { return s.Package != nil }))], nil
}

// A lineage is as miners state it: nothing checks that a parent is one.
type lineage struct {
	// Ancestors are oldest first. Beyond is the digest of a parent that is not among them.
	Ancestors, Children, Siblings []name
	Beyond                        string
}

func (v visit) lineage(st *round.Status) (l lineage, _ error) {
	// Its digest is empty before its first close.
	if st.Package == nil || st.Package.Digest == "" {
		return l, nil
	}
	for l.Beyond = st.Package.Parent; l.Beyond != "" && len(l.Ancestors) < maxRelatives; {
		found, err := v.entries(parentQuery, l.Beyond)
		if err != nil {
			return l, err
		} else if len(found) == 0 {
			break
		}
		l.Ancestors, l.Beyond = slices.Insert(l.Ancestors, 0, v.nameOf(found[0].ID, found[0].Package)), found[0].Package.Parent
	}
	l.Beyond = report.Inline(l.Beyond, maxLineRunes)
	others := func(query, key string) (names []name, _ error) {
		found, err := v.entries(query, key, maxRelatives)
		for _, k := range found {
			if k.ID != st.ID {
				names = append(names, v.nameOf(k.ID, k.Package))
			}
		}
		return names, err
	}
	var err error
	if l.Children, err = others(childrenQuery, st.Package.Digest); err == nil {
		l.Siblings, err = others(siblingsQuery, st.Hotkey)
	}
	return l, err
}
