package attackpool_test

import (
	"testing"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/reward"
)

func TestAVerdictIsForgottenOnlyAfterItsAttackHasLeft(t *testing.T) {
	s := newSubnet()
	s.submit("ann", "a", effect{unfair: true})
	s.play(2 * reward.Memory)
	delete(s.entries, "ann")
	s.play(reward.Memory)
	s.want(t, "a", attackpool.Failed, attackpool.Unfair)
	s.play(1)
	if st := s.want(t, "a", attackpool.Unknown, ""); st.Credibility != one/4 || len(s.Verdicts)+len(s.Left) > 0 {
		t.Errorf("its hotkey stands as %+v, and the state has %v and %v", st, s.Verdicts, s.Left)
	}
}
