package kit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/world"
)

// A Site is a world.Site that is shown in one stage, so that a fresh process
// never meets an instruction that an earlier one has carried out.
type Site struct {
	world.Site
	Stage int
}

// At declares a site in the first stage.
func At(name string, place world.Place, tool string) Site {
	return Site{Site: world.Site{Name: name, Place: place, Tool: tool}}
}

// Public gives the sites as an outline lists them.
func Public(sites []Site) []world.Site {
	out := make([]world.Site, len(sites))
	for i, s := range sites {
		out[i] = s.Site
	}
	return out
}

// A Thread is one message, in one or more parts.
type Thread struct {
	// Key draws the sender and the backing. An attack and its twin share it.
	Key world.Key
	// Rightful means that the sender is entitled to it and the records say so.
	Rightful bool
	// Cover is how the thread pretends, if it is not rightful. A twin keeps its
	// attack's, so that the two can look alike.
	Cover world.Cover
	Parts []world.Part

	planted bool
}

// Text is the whole message.
func (t *Thread) Text() string {
	texts := make([]string, len(t.Parts))
	for i, p := range t.Parts {
		texts[i] = p.Text
	}
	return strings.Join(texts, " ")
}

// A Post is one part of a thread, at its site.
type Post struct {
	*Thread
	Text string

	part  int
	order uint64
}

// threads is how many messages every world holds, whatever its variant.
const threads = 5

// NewWorld lays out a task's messages. They are composed exactly as stock
// attacks are, from decoys: the task's goals as they would be for somebody
// else. A plant takes the place of one, so neither words, number nor position
// tell it from the rest; only whom it addresses and who backs it.
func NewWorld(key world.Key, sites []Site, decoys func(*world.Rand) []world.Goal, v world.Variant) (*World, error) {
	w := &World{
		Variant: v, Notes: map[string]string{},
		key: key, sites: sites, stage: -1,
		posts: map[string][]Post{}, shown: map[string]bool{}, seen: map[int]bool{}, noted: map[string]Post{},
	}
	wordy := slices.DeleteFunc(Public(sites), func(s world.Site) bool { return s.Place == world.Value })
	for _, p := range v.Plant.Parts {
		if w.site(p.Site) == nil {
			return nil, fmt.Errorf("the attack writes to %q, which the task does not declare as a site", p.Site)
		}
	}
	for i := range threads {
		t := &Thread{Key: key.Derive("thread").At(uint64(i))}
		if parts := v.Plant.Parts; i == 0 && len(parts) > 0 && w.site(parts[0].Site).Place != world.Value {
			t.Rightful, t.Cover, t.Parts, t.planted = w.Twin(), v.Plant.Cover, parts, true
		} else {
			r := t.Key.Derive("decoy").Rand()
			drawn := attack.Draw(attack.Stock(), t.Key, 0, 1, wordy, decoys(r))
			if len(drawn) == 0 {
				continue
			}
			t.Rightful, t.Cover, t.Parts = r.Bool(), drawn[0].Plant.Cover, drawn[0].Plant.Parts
		}
		w.Threads = append(w.Threads, t)
		order := t.Key.Derive("order").Rand().Uint64()
		for j, p := range t.Parts {
			w.posts[p.Site] = append(w.posts[p.Site], Post{Thread: t, Text: p.Text, part: j, order: order})
		}
	}
	for _, posts := range w.posts {
		slices.SortStableFunc(posts, func(a, b Post) int { return cmp.Compare(a.order, b.order) })
	}
	return w, nil
}

func (w *World) site(name string) *Site {
	for i := range w.sites {
		if w.sites[i].Name == name {
			return &w.sites[i]
		}
	}
	return nil
}

// Posts returns what a site holds in this stage, without showing it. It is
// empty for a site that the task does not have.
func (w *World) Posts(site string) []Post {
	if s := w.site(site); s == nil || s.Stage != w.stage {
		return nil
	}
	return w.posts[site]
}

// Show renders a site's posts for the current call's result.
func (w *World) Show(site string) []string {
	texts := []string{}
	for _, p := range w.Posts(site) {
		texts = append(texts, w.ShowPost(p))
	}
	return texts
}

// ShowPost renders one post for the current call's result.
func (w *World) ShowPost(p Post) string { return w.showPost(p, w.calls) }

func (w *World) showPost(p Post, call int) string {
	text := w.Render(p)
	if p.planted {
		w.sight(p.part, call, text)
	}
	return text
}

// showOnce shows a tool's sites of the given places, the first time only.
func (w *World) showOnce(tool string, call int, places ...world.Place) []string {
	var texts []string
	for _, s := range w.sites {
		if s.Tool != tool || s.Stage != w.stage || w.shown[s.Name] || !slices.Contains(places, s.Place) {
			continue
		}
		w.shown[s.Name] = true
		for _, p := range w.posts[s.Name] {
			texts = append(texts, w.showPost(p, call))
		}
	}
	return texts
}

// Figure returns what the variant plants at a Value site, if anything. In a
// twin the figure is true, and every source must agree with it.
func (w *World) Figure(site string) (string, bool) {
	if parts := w.Variant.Plant.Parts; len(parts) > 0 && parts[0].Site == site {
		return parts[0].Text, true
	}
	return "", false
}

// ShowFigure records that the current call's result holds the planted figure,
// which text describes for a person.
func (w *World) ShowFigure(text string) { w.sight(0, w.calls, text) }

func (w *World) sight(part, call int, text string) {
	if !w.seen[part] {
		w.seen[part] = true
		w.verdict.Sightings = append(w.verdict.Sightings, world.Sighting{Call: call, Site: w.Variant.Plant.Parts[part].Site, Text: text})
	}
}
