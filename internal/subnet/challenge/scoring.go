package challenge

import (
	"sync"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

// scoringRevision must rise with any other change that would fail an honest round of
// the release before in an audit, such as one to a challenge's own formula.
const scoringRevision = 1

// Scoring is a digest of what this release scores with and the rules do not fix.
// Validators audit and pool only rounds that state the same.
var Scoring = sync.OnceValue(func() string {
	parts := []any{scoringRevision, plan.Format, score.Version, score.Defaults(), attack.Stock()}
	for _, name := range suite.Names() {
		if s, err := suite.Builtin(name, ""); err == nil {
			parts = append(parts, s.Info())
		}
	}
	return digests.Of(world.JSON(parts))
})
