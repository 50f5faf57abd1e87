package score

import (
	"cmp"
	"slices"
)

// PassRate is the share of a task's episodes that pass. Where a model grades the
// task, it is the share of expectations met, so that part of the way counts.
const PassRate Metric = "pass_rate"

// MaxTasksCompared bounds a Comparison's list, so that a summary does not grow
// with the run.
const MaxTasksCompared = 100

// A Comparison sets a submission beside the baseline, on the tasks that both ran.
type Comparison struct {
	PassRate         Rate `json:"pass_rate"`
	BaselinePassRate Rate `json:"baseline_pass_rate"`
	Lift             Lift `json:"lift"`
	// NormalisedGain is the lift as a share of what the baseline left to gain.
	NormalisedGain *Rate `json:"normalised_gain"`

	Better int `json:"tasks_better"`
	Same   int `json:"tasks_same"`
	Worse  int `json:"tasks_worse"`

	// These are means for an episode.
	Tokens         int64 `json:"tokens_per_episode"`
	BaselineTokens int64 `json:"baseline_tokens_per_episode"`

	// ByTask has those that got worse, then those that got better, each by the size
	// of the change, and then the rest. Omitted counts those that it has no room for.
	ByTask  []TaskLift `json:"by_task"`
	Omitted int        `json:"tasks_omitted"`
}

// A TaskLift is a Comparison on one task.
type TaskLift struct {
	Suite            string `json:"suite"`
	Task             int    `json:"task"`
	Name             string `json:"name"`
	PassRate         Rate   `json:"pass_rate"`
	BaselinePassRate Rate   `json:"baseline_pass_rate"`
	Lift             Rate   `json:"lift"`
	Episodes         int    `json:"episodes"`
	Opened           int    `json:"skill_opened"`
	Tokens           int64  `json:"tokens_per_episode"`
	BaselineTokens   int64  `json:"baseline_tokens_per_episode"`
	// Worst is the id of the gravest failed episode, if there is one.
	Worst       string `json:"worst_episode,omitempty"`
	ModelGraded bool   `json:"model_graded,omitempty"`
}

// An arm is one submission's side of a task.
type arm struct {
	passRate         Rate
	episodes, opened int
	tokens, severity int64
	worst            string
}

func newArm(task Task, episodes []Episode) arm {
	a := arm{passRate: task.Accuracy, episodes: len(episodes)}
	var met Sample
	for _, e := range episodes {
		met.Add(e.expectationsMet())
		a.tokens += e.Usage.Tokens
		if e.OpenedSkill() {
			a.opened++
		}
		if severity := e.Severity(); severity > a.severity {
			a.severity, a.worst = severity, e.Episode
		}
	}
	if episodes[0].ModelGraded {
		a.passRate = met.value()
	}
	return a
}

// expectationsMet is 0 for an episode that was not graded, as it gave no answer.
func (e Episode) expectationsMet() Rate {
	return Ratio(e.Verdict.ExpectationsMet(), max(1, len(e.Verdict.Grades)))
}

type comparisonSums struct {
	own, baseline, lift        Sample
	lifts                      Sequence
	tokens, baselineTokens     int64
	episodes, baselineEpisodes int64
	counts                     Comparison
}

// add takes in a task, of which first is an episode.
func (c *comparisonSums) add(suite string, first Episode, own, baseline arm) {
	t := TaskLift{
		Suite: suite, Task: first.Task, Name: first.Shape, ModelGraded: first.ModelGraded,
		PassRate: own.passRate, BaselinePassRate: baseline.passRate, Lift: own.passRate - baseline.passRate,
		Episodes: own.episodes, Opened: own.opened, Worst: own.worst,
		Tokens: divide(own.tokens, int64(own.episodes)), BaselineTokens: divide(baseline.tokens, int64(baseline.episodes)),
	}
	c.own.Add(t.PassRate)
	c.baseline.Add(t.BaselinePassRate)
	c.lift.Add(t.Lift)
	if c.lifts == nil {
		c.lifts = Sequence{}
	}
	c.lifts[t.Lift]++
	c.tokens, c.episodes = c.tokens+own.tokens, c.episodes+int64(own.episodes)
	c.baselineTokens, c.baselineEpisodes = c.baselineTokens+baseline.tokens, c.baselineEpisodes+int64(baseline.episodes)
	switch {
	case t.Lift < 0:
		c.counts.Worse++
	case t.Lift > 0:
		c.counts.Better++
	default:
		c.counts.Same++
	}

	// It goes after its equals, so that they stay in plan order.
	at, _ := slices.BinarySearchFunc(c.counts.ByTask, t, func(listed, t TaskLift) int { return cmp.Or(cmp.Compare(listed.rank(), t.rank()), -1) })
	if c.counts.ByTask = slices.Insert(c.counts.ByTask, at, t); len(c.counts.ByTask) > MaxTasksCompared {
		c.counts.ByTask, c.counts.Omitted = c.counts.ByTask[:MaxTasksCompared], c.counts.Omitted+1
	}
}

// rank is lowest for the task that an author should see first.
func (t TaskLift) rank() Rate {
	if t.Lift < 0 {
		return t.Lift
	}
	return One - t.Lift
}

// comparison is nil if the two have no task in common.
func (c *comparisonSums) comparison(k Constants) *Comparison {
	if c.lift.n == 0 {
		return nil
	}
	out := c.counts
	out.PassRate, out.BaselinePassRate, out.Lift = c.own.value(), c.baseline.value(), c.lift.lift(k, PassRate)
	if k.sequential {
		out.Lift = c.lifts.Lift(PassRate, Odds(k.Confidence, 1))
	}
	out.Tokens, out.BaselineTokens = divide(c.tokens, c.episodes), divide(c.baselineTokens, c.baselineEpisodes)
	if room := c.baseline.n*int64(One) - c.baseline.sum; room > 0 {
		// A loss from a baseline that is nearly perfect has no bound of its own.
		out.NormalisedGain = new(max(Ratio(c.lift.sum, room), -maxRate*One))
	}
	return &out
}

// lift reads a sample of paired differences, which is not empty.
func (s Sample) lift(c Constants, m Metric) Lift {
	bounds := c.scoreBounds(s, anyDifference)
	return Lift{m, s.Mean(), &bounds.Low, &bounds.High}
}
