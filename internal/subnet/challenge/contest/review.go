package contest

import (
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
)

// Review implements challenge.Reviewer.
func (c Contest) Review(t challenge.Terms) (live []string, err error) {
	v := &venue{contest: c, machine: challenge.Machine{Live: true}, terms: t, model: t.Model}
	if v.baselines, err = c.baselines(t); err != nil {
		return nil, err
	}
	if err := v.openTarget(); err != nil {
		return nil, err
	}
	// Baselines and suites are checked apart, so that neither fault hides the other.
	suitesAlone := *v
	suitesAlone.terms.Baselines = nil
	for _, err := range []error{v.checkStakes(), suitesAlone.checkStakes(), v.checkModel()} {
		if err != nil {
			live = append(live, "validators will refuse: "+err.Error())
		}
	}
	if c.Kind == submission.Agent && t.Image == "" {
		live = append(live, "programs get each validator's own runtime, and those may differ; set image")
	}
	return live, nil
}
