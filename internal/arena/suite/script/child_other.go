//go:build !linux

package script

import "os"

func executable() (string, error) { return os.Executable() }

// limitAddressSpace does nothing, as macOS enforces no such limit. The child's
// own watch is then the only cap.
func limitAddressSpace(uint64) {}
