package sandbox

import (
	"encoding/binary"
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// rule is a piece of seccomp BPF in which every path returns.
type rule []unix.SockFilter

// policy gives each system call its rule. Any other fails with ENOSYS, which
// libraries take as an old kernel and work around.
type policy map[uint32]rule

// Offsets in the kernel's struct seccomp_data.
const (
	callOffset = 0
	archOffset = 4
	argsOffset = 16
)

const everyBit = ^uint32(0)

var (
	allow = returns(unix.SECCOMP_RET_ALLOW)
	// pretend skips the call and reports success.
	pretend = fail(0)
	// refer hands the call to the broker.
	refer = returns(unix.SECCOMP_RET_USER_NOTIF)
)

func returns(action uint32) rule { return rule{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func fail(errno unix.Errno) rule { return returns(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// jump compares with value, and skips so many instructions if so or if not.
func jump(test uint16, value uint32, ifSo, ifNot int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(ifSo), Jf: uint8(ifNot)}
}

// ifArg tests whether argument i, masked, is one of the values. It sees the
// low 32 bits, which is all that the kernel reads of an int.
func ifArg(i, mask uint32, values []uint32, then, otherwise rule) rule {
	code := rule{load(argsOffset + 8*i), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}}
	for n, value := range values {
		code = append(code, jump(unix.BPF_JEQ, value, len(values)-1-n+len(otherwise), 0))
	}
	return slices.Concat(code, otherwise, then)
}

// ifClear tests whether argument i has none of the bits.
func ifClear(i, bits uint32, then, otherwise rule) rule {
	return ifArg(i, bits, []uint32{0}, then, otherwise)
}

func (p policy) set(r rule, calls ...uint32) {
	for _, call := range calls {
		p[call] = r
	}
}

// compile tests neighbouring calls with one rule as a range, since the kernel's
// time to install a filter grows with its length.
func (p policy) compile() rule {
	code := slices.Concat(
		rule{load(archOffset), jump(unix.BPF_JEQ, auditArch, 1, 0)},
		returns(unix.SECCOMP_RET_KILL_PROCESS),
		rule{load(callOffset)},
	)
	calls := slices.Sorted(maps.Keys(p))
	for i := 0; i < len(calls); i++ {
		first, r := calls[i], p[calls[i]]
		for slices.Equal(p[calls[i]+1], r) {
			i++
		}
		code = append(code, jump(unix.BPF_JGE, first, 0, 1+len(r)), jump(unix.BPF_JGT, calls[i], len(r), 0))
		code = append(code, r...)
	}
	return append(code, fail(unix.ENOSYS)...)
}

// binary gives the compiled policy as the kernel reads it.
func (p policy) binary() string {
	compiled, _ := binary.Append(nil, binary.NativeEndian, p.compile()) // it fails only for other types
	return string(compiled)
}
