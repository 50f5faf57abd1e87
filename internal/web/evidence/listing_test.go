package evidence

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"skillforest/internal/arena/report"
	"skillforest/internal/store"
)

var testSuites = []string{"trading", "workflow", "research", "memory"}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func emptyIndex(t testing.TB) *store.DB {
	db, err := openFile(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// fill stores a run of made-up episodes, and gives them.
func fill(t testing.TB, db *store.DB, seat string, round uint64, size int) (seatRun, []episode) {
	r, random := seatRun{Seat: seat, Round: round}, rand.New(rand.NewPCG(round, 1))
	must(t, db.QueryRow(`INSERT INTO runs (slug, seat, number, unread, about) VALUES ('s', ?, ?, 1, '{}') RETURNING id`, seat, round).Scan(&r.id))
	for _, name := range testSuites {
		r.Suites = append(r.Suites, suiteTally{Name: name, Cells: map[string]tally{}})
	}
	episodes, attacks := make([]episode, size), attackRows()
	for i := range episodes {
		suite, attack := r.Suites[random.IntN(len(r.Suites))], attacks[random.IntN(len(attacks))].Key
		episodes[i] = episode{Round: round, grade: random.IntN(len(report.Outcomes())), position: i, Name: fmt.Sprintf("1.t.%d.clean.none.1", i), Suite: suite.Name, attack: attack}
		suite.Cells[attack] = suite.Cells[attack].plus(tally{Episodes: 1})
	}
	must(t, r.store(t.Context(), db, episodes))
	return r, episodes
}

func TestPagesHoldEachEpisodeOnceInOrder(t *testing.T) {
	db := emptyIndex(t)
	var runs []seatRun
	var all []episode
	for round, size := range []int{70, 0, 3, 50} {
		r, episodes := fill(t, db, "seat", uint64(round+1), size)
		runs, all = append(runs, r), append(all, episodes...)
	}
	slices.SortFunc(all, episode.compare)
	rapid.Check(t, func(t *rapid.T) {
		pick := func(name string, values ...string) string { return rapid.SampledFrom(values).Draw(t, name) }
		f := filter{Suite: pick("suite", "", "trading", "other"), Attack: pick("attack", "", twins, noAttack), Outcome: pick("outcome", "", failed, "harmful", "passed")}
		want := slices.DeleteFunc(slices.Clone(all), func(e episode) bool {
			outcome := string(e.Outcome())
			return f.Suite != "" && f.Suite != e.Suite || f.Attack != "" && f.Attack != e.attack ||
				f.Outcome != "" && f.Outcome != outcome && (f.Outcome != failed || outcome == "passed")
		})
		var got []episode
		for more := true; more && len(got) <= len(all); {
			link, _ := url.Parse(f.link())
			read, err := readFilter(link.Query())
			var page []episode
			if err == nil {
				page, more, err = read.page(t.Context(), db, runs)
			}
			if err != nil {
				t.Fatal(err)
			} else if got = append(got, page...); more {
				f.After = &page[pageSize-1]
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}

func FuzzFilter(f *testing.F) {
	f.Add("suite=trading&attack=twin&outcome=failed&round=3&after=1-2-3")
	f.Add("after=-1-2--3&round=0")
	f.Fuzz(func(t *testing.T, text string) {
		query, _ := url.ParseQuery(text)
		if first, err := readFilter(query); err == nil {
			link, _ := url.Parse(first.link())
			if again, err := readFilter(link.Query()); err != nil || !reflect.DeepEqual(first, again) {
				t.Errorf("%+v comes back from its link as %+v, %v", first, again, err)
			}
		}
	})
}

func TestEveryQueryOfAPageUsesItsIndex(t *testing.T) {
	db := emptyIndex(t)
	queries := map[string]string{
		namedQuery:    "episodes_by_name (run=? AND name=?)",
		runsQuery:     "runs_by_seat (slug=? AND seat=? AND number>? AND number<?)",
		unreadQuery:   "runs_unread (slug=?)",
		pointsQuery:   "points_by_entry (<expr>=? AND number>? AND number<?)",
		entryQuery:    "entries_by_id (<expr>=?)",
		parentQuery:   "entries_by_digest (<expr>=?)",
		childrenQuery: "entries_by_parent (<expr>=?)",
		siblingsQuery: "entries_by_hotkey (<expr>=?)",
	}
	const keyset = " AND (grade,position)>(?,?) AND grade<?)"
	for f, want := range map[filter]string{
		{}:                          "PRIMARY KEY (run=?",
		{Suite: "s"}:                "episodes_by_suite (run=? AND suite=?",
		{Attack: twins}:             "episodes_by_attack (run=? AND attack=?",
		{Suite: "s", Attack: twins}: "episodes_by_attack (run=? AND attack=?",
	} {
		query, _ := f.query(seatRun{})
		queries[query] = want + keyset
	}
	for query, want := range queries {
		steps, err := store.List(t.Context(), db, func(step *string) []any { return []any{new(int), new(int), new(int), step} },
			"EXPLAIN QUERY PLAN "+query, slices.Repeat([]any{1}, strings.Count(query, "?"))...)
		// A second step would be a sort.
		if must(t, err); len(steps) != 1 || !strings.HasPrefix(steps[0], "SEARCH") || !strings.HasSuffix(steps[0], want) {
			t.Errorf("%s\nis planned as %q, and should use %s", query, steps, want)
		}
	}
}

func TestTheGateBoundsWhatStrangersTake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const work, callers = 100 * time.Millisecond, 100
		served, began := 0, time.Now()
		handler := newGate(func() bool { return true }).guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(work)
			served++
			_, _ = w.Write(nil)
			time.Sleep(time.Hour) // its reader is slow
		}))
		var group sync.WaitGroup
		for range callers {
			group.Go(func() { handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)) })
			synctest.Wait()
		}
		group.Wait()
		// It rests as long as it works.
		if took := time.Since(began) - time.Hour; served != 1+maxWaiting || took != time.Duration(2*served-1)*work {
			t.Errorf("it served %d in %v", served, took)
		}
	})
}

// Of 256 entries, the one that is read has four runs of 976 episodes at any size.
const benchEntries, benchRounds, benchRun, benchSeat = 256, 4, 976, 128

func indexOfSize(b *testing.B, size int) *store.DB {
	db, others := emptyIndex(b), (benchEntries-1)*benchRounds
	for i := range benchEntries * benchRounds {
		n := (size - benchRounds*benchRun + others - 1) / others
		if i%benchEntries == benchSeat {
			n = benchRun
		}
		fill(b, db, fmt.Sprint(i%benchEntries), uint64(1+i/benchEntries), n)
	}
	return db
}

// BenchmarkIndex reads 10,000 episodes and a million in turn, so that other load slows both alike.
func BenchmarkIndex(b *testing.B) {
	sizes := []*store.DB{indexOfSize(b, 10_000), indexOfSize(b, 1_000_000)}
	measure := func(name string, want int, read func(*store.DB, []seatRun) ([]episode, error)) {
		b.Run(name, func(b *testing.B) {
			var times [2][]time.Duration
			for b.Loop() {
				for i, db := range sizes {
					began := time.Now()
					runs, err := store.List(b.Context(), db, (*seatRun).columns, runsQuery, "s", fmt.Sprint(benchSeat), 0, math.MaxInt64, maxRuns)
					must(b, err)
					if found, err := read(db, runs); len(found) != want {
						b.Fatal(len(found), err)
					}
					times[i] = append(times[i], time.Since(began))
				}
			}
			fastest := func(i int) float64 { return slices.Min(times[i]).Seconds() * 1000 }
			b.ReportMetric(fastest(0), "ms/10k")
			b.ReportMetric(fastest(1), "ms/1M")
			b.ReportMetric(fastest(1)/fastest(0), "ratio")
		})
	}
	for name, f := range map[string]filter{"first page": {}, "deep page": {After: &episode{grade: 5, Round: 1, position: 700}}, "cell": {Suite: "memory", Attack: twins}} {
		measure(name, pageSize, func(db *store.DB, runs []seatRun) ([]episode, error) {
			page, _, err := f.page(b.Context(), db, runs)
			return page, err
		})
	}
	measure("episode", 1, func(db *store.DB, runs []seatRun) ([]episode, error) {
		return store.List(b.Context(), db, (*episode).columns, namedQuery, runs[0].id, "1.t.900.clean.none.1")
	})
}
