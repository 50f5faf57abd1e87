package contest

import "skillforest/internal/arena/submission"

// NeedsPrivateSuite reports whether entries are programs, which can hard-code a public
// suite. A challenge that runs alone then writes its own.
func (c Contest) NeedsPrivateSuite() bool { return c.Kind == submission.Agent }
