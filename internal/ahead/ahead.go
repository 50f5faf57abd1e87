// Package ahead lets the sandbox's launcher take over before the packages that
// it does not need are initialised. Of those whose imports are ready, Go takes
// the one whose path sorts first, so this must sort before "arena".
package ahead

import "skillforest/internal/arena/sandbox"

func init() { sandbox.Init() }
