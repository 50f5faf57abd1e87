// Package ahead lets the sandbox's launcher take over before the packages that
// it does not need are initialised. Of those whose imports are ready, Go takes
// the one whose path sorts first, so this must sort before "arena".
//
// The last import that the sandbox waits for is net, which needs a package that
// sorts after all of ours. So whatever sorts after "arena/sandbox" and imports net
// comes later, as does whatever imports that, or net/http. The launcher of a stage
// under namespaces takes over sooner still, in sandbox/early.
package ahead

import "skillforest/internal/arena/sandbox"

func init() { sandbox.Init() }
