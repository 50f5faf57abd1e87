package prism

import "strings"

// A story is one document's state. Its names, things and sentences come back at long
// range, and only ever from its own past.
type story struct {
	*language
	tense        int
	cast, things []thing
	sentences    []string
}

// A thing is what a noun phrase is about.
type thing struct {
	noun, adjective word
	plural          int
	// figure is a number that goes with it.
	figure string
}

func (l *language) newStory() *story {
	return &story{language: l, tense: l.zipf(tenses), cast: several(l.between(2, 6), func(int) thing {
		return thing{noun: l.coin(l.between(2, 4))}
	})}
}

func (l *language) document() []byte {
	s, topic := l.newStory(), l.Intn(len(l.fields))
	var out []byte
	for length := l.between(documentBytes/4, documentBytes); len(out) < length; {
		out = append(out, s.sentence(topic)+l.stop...)
		if l.percent(80) {
			out = append(out, l.space...)
			continue
		}
		if out = append(out, l.paragraph...); l.Bool() {
			topic = common(l.dice, l.fields[topic].verbs).takes[object]
		}
	}
	return out[:min(len(out), documentBytes)]
}

func (s *story) sentence(topic int) string {
	var clause string
	switch {
	case len(s.sentences) > 0 && s.percent(s.quoted):
		clause = s.sentences[s.Intn(len(s.sentences))]
	case s.percent(s.quoted / 2):
		clause = common(s.dice, s.sayings)
	default:
		clause = s.clause(topic, 2)
		s.sentences = append(s.sentences, clause)
	}
	if s.percent(25) {
		clause = s.join(clause+s.comma, s.join(common(s.dice, s.joiners).stem, s.sentence(topic), true), true)
	}
	return clause
}

// clause has a verb that agrees with its subject, wherever that stands.
func (s *story) clause(topic, depth int) string {
	verb := common(s.dice, s.fields[topic].verbs)
	doer := s.thing(verb.takes[subject])
	var parts []string
	for _, r := range s.order {
		switch {
		case r == action:
			parts = append(parts, s.inflect(verb, s.persons[s.tense][doer.noun.gender][doer.plural]))
		case r == subject:
			parts = append(parts, s.phrase(doer, r, topic, depth))
		case r == object && verb.gender > 0: // a verb's gender is its kind: one in three takes no object
			parts = append(parts, s.phrase(s.thing(verb.takes[r]), r, topic, depth))
		case r == oblique && s.percent(35):
			adposition := s.adpositions[verb.takes[r]%len(s.adpositions)]
			parts = append(parts, s.join(s.phrase(s.thing(verb.takes[r]), r, topic, depth), adposition.stem, s.adpositionLast))
		}
	}
	return strings.Join(parts, s.space)
}

func (s *story) thing(field int) thing {
	switch {
	case s.percent(s.named):
		return common(s.dice, s.cast)
	case len(s.things) > 0 && s.percent(s.recalled):
		return s.things[len(s.things)-1-s.zipf(len(s.things))]
	}
	t := thing{noun: common(s.dice, s.fields[field].nouns), plural: s.Intn(4) / 3}
	if s.percent(s.described) {
		t.adjective = common(s.dice, s.fields[field].adjectives)
	}
	if t.plural == 1 && s.percent(30) {
		t.figure = strings.Join(several(s.between(1, 4), func(int) string { return common(s.dice, s.digits) }), "")
	}
	s.things = append(s.things, t)
	return t
}

// phrase has an article and an adjective that agree with the noun.
func (s *story) phrase(t thing, r role, topic, depth int) string {
	ending := s.cases[r][t.noun.gender][t.plural]
	if s.percent(10) {
		return s.inflect(s.pronouns[t.noun.gender], ending)
	}
	phrase := s.inflect(t.noun, ending)
	if t.adjective.stem != "" {
		phrase = s.join(s.inflect(t.adjective, ending), phrase, s.adjectiveFirst)
	}
	if t.figure != "" {
		phrase = s.join(t.figure, phrase, s.adjectiveFirst)
	} else if s.percent(s.definite) {
		phrase = s.join(s.articles[t.noun.gender].stem, phrase, !s.adpositionLast)
	}
	if depth > 0 && s.percent(s.nested) {
		relative := s.join(common(s.dice, s.relators).stem, s.clause(topic, depth-1), !s.adpositionLast)
		phrase = s.join(phrase, relative, !s.adpositionLast)
	}
	return phrase
}
