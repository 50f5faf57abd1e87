package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// arm64 has only the newer form of each call.
var oldHarmlessCalls, oldOpenCalls, oldChmodCalls, oldChownCalls []uint32
