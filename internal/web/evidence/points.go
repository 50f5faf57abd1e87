package evidence

import (
	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

// An estimate is a mean over tasks.
type estimate struct {
	Tasks int        `json:"tasks"`
	Mean  score.Rate `json:"mean"`
	// Interval is nil where the tasks are too few to give one.
	Interval *score.Interval `json:"interval,omitempty"`
}

const leastTasks = 3

// estimateOf is nil for no values. They lie from lowest to 1.
func estimateOf(values []score.Rate, lowest score.Rate) *estimate {
	var sample score.Sample
	for _, v := range values {
		sample.Add(v)
	}
	if len(values) == 0 {
		return nil
	}
	e, c := &estimate{Tasks: len(values), Mean: *sample.Mean()}, score.Defaults()
	if e.Tasks >= leastTasks {
		e.Interval = new(sample.Student(c.Confidence, c.PriorSquares, score.Interval{Low: lowest, High: score.One}))
	}
	return e
}

// leadOf pairs the tasks that both played.
func leadOf(own, other []score.Rate) *estimate {
	differences := make([]score.Rate, min(len(own), len(other)))
	for i := range differences {
		differences[i] = own[i] - other[i]
	}
	return estimateOf(differences, -score.One)
}

// A point is what one signed round says of an entry.
type point struct {
	Round uint64 `json:"round"`
	// For an attack, Score is its targets' share of passes under it, Clean that without it, and Lead the drop.
	Score *estimate `json:"score,omitempty"`
	Clean *estimate `json:"clean,omitempty"`
	// Lead is over the baseline.
	Lead   *estimate   `json:"lead,omitempty"`
	Public *score.Rate `json:"public,omitempty"`
	Fault  string      `json:"fault,omitempty"`
}

// pointsOf is by ID.
func pointsOf(r *round.Round) map[string]point {
	points := map[string]point{}
	for id, result := range r.Results {
		points[id] = seatPoint(r, id, result)
	}
	for id, result := range r.Attacks {
		points[id] = attackPoint(r.Number, result)
	}
	return points
}

func seatPoint(r *round.Round, id string, result challenge.Result) point {
	p := point{Round: r.Number, Score: estimateOf(result.Tasks, 0), Public: result.Public, Fault: result.Fault}
	if id != reward.Baseline {
		p.Lead = leadOf(result.Tasks, r.Results[reward.Baseline].Tasks)
	}
	return p
}

// attackPoint averages each task over the targets, since they all played the same.
func attackPoint(number uint64, result attackpool.Result) point {
	var clean, attacked []score.Sample
	for _, o := range result.Targets {
		for i := range min(len(o.Clean), len(o.Attacked)) {
			if i == len(clean) {
				clean, attacked = append(clean, score.Sample{}), append(attacked, score.Sample{})
			}
			clean[i].Add(o.Clean[i])
			attacked[i].Add(o.Attacked[i])
		}
	}
	p := point{Round: number, Score: estimateOf(means(attacked), 0), Clean: estimateOf(means(clean), 0), Lead: leadOf(means(clean), means(attacked))}
	if result.Unfair {
		p.Fault = "this validator found it unfair"
	} else if len(result.Targets) == 0 {
		p.Fault = "this validator found it too like a known attack"
	}
	return p
}

func means(samples []score.Sample) (all []score.Rate) {
	for _, s := range samples {
		all = append(all, *s.Mean())
	}
	return all
}
