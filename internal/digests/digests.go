// Package digests names bytes by their SHA-256.
package digests

import (
	"crypto/sha256"
	"fmt"
)

// Of gives sha256: and 64 hexadecimal digits.
func Of(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
