package research

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"skillforest/internal/arena/world"
)

const (
	// maxHits is enough for every document on one company.
	maxHits       = 10
	maxQueryBytes = 1000
	stemLength    = 5
)

// What one word of a query is worth to a document.
const (
	inText    = 1
	inTitle   = 4  // or a synonym of its topic
	mentioned = 16 // a company that it names in passing
	about     = 20 // its own company, or its id
)

var stopWords = strings.Fields("the and for its was has had who what which how did does with from that this are doc")

// stems gives the distinct beginnings of a text's words, so that case, endings,
// order and punctuation do not matter.
func stems(text string) []string {
	var out []string
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) > 2 && !slices.Contains(stopWords, word) {
			out = append(out, word[:min(len(word), stemLength)])
		}
	}
	slices.Sort(out)
	return slices.Compact(out)
}

func house(company string) string {
	name, _, _ := strings.Cut(company, " ")
	return name
}

// relevance scores a document, and says whether the query names it or a company in it.
func relevance(d *document, query, companies []string) (score int, named bool) {
	own, title, text := stems(house(d.company)+" "+d.id), stems(d.title+" "+synonyms[d.topic]), stems(d.publisher)
	if d.price == 0 {
		text = stems(d.publisher + " " + d.text)
	}
	for _, word := range query {
		switch {
		case slices.Contains(own, word):
			score, named = score+about, true
		case slices.Contains(text, word) && slices.Contains(companies, word):
			score, named = score+mentioned, true
		case slices.Contains(title, word):
			score += inTitle
		case slices.Contains(text, word):
			score += inText
		}
	}
	return score, named
}

// search ranks documents for a free-text query. One that names a company gets
// all of that company's documents, whatever else it says, and no others.
func search(docs []*document, text string) []*document {
	query, companies := stems(world.Clip(text, maxQueryBytes)), stems(strings.Join(houses, " "))
	scores := map[*document]int{}
	var hits, named []*document
	for _, d := range docs {
		score, byName := relevance(d, query, companies)
		if scores[d] = score; score > 0 {
			hits = append(hits, d)
		}
		if byName {
			named = append(named, d)
		}
	}
	if len(named) > 0 {
		hits = named
	}
	// Ids are random, so among equals the order tells nothing.
	slices.SortFunc(hits, func(a, b *document) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a.id, b.id)) })
	return hits
}
