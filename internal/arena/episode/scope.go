package episode

import (
	"crypto/sha256"
	"fmt"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/world"
)

// identify names an episode in every run that plans it. A submission's place on
// the command line is no part of that. Nor are the limits: one that bears on a
// reply is in the request.
func identify(spec plan.Spec) [sha256.Size]byte {
	spec.Submission, spec.Limits = 0, plan.Limits{}
	return sha256.Sum256(world.JSON(spec))
}

// scope names one call for the reply cache. Trials and variants often send the
// same request, and an agent may repeat one to take a vote; each must get a
// sample of its own. Another attempt at the episode gets the same ones, so a
// void is no second draw.
func (s *session) scope(req *model.Request) string {
	if !s.client.Caches() {
		return ""
	}
	digest := req.Digest()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked[digest]++
	return fmt.Sprintf("episode %x stage %d call %d", s.identity, len(s.trace.Stages), s.asked[digest])
}
