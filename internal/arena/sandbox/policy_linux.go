package sandbox

import "golang.org/x/sys/unix"

// Requests that x/sys does not name. They are the same on amd64 and arm64.
const (
	fionbio  = 0x5421
	fionclex = 0x5450
	fioclex  = 0x5451
)

const (
	newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	socketKind = 0xf // the bits of a socket's type that are not flags
)

var (
	deny       = fail(unix.EPERM)
	chmodCalls = append([]uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT}, oldChmodCalls...)
	chownCalls = append([]uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT}, oldChownCalls...)
)

// basePolicy is what is safe with or without namespaces.
func basePolicy() policy {
	p := policy{}
	p.set(allow, harmlessCalls...)
	p.set(allow, oldHarmlessCalls...)
	p.set(fail(unix.EOPNOTSUPP), xattrCalls...)
	p.set(ifClear(0, newNamespaces, allow, deny), unix.SYS_CLONE)

	// Process 0 is the caller. Any other could be the launcher or the user's.
	p.set(ifClear(0, everyBit, allow, deny),
		unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER)
	p.set(ifArg(0, everyBit, []uint32{unix.PRIO_PROCESS}, ifClear(1, everyBit, allow, deny), deny), unix.SYS_SETPRIORITY)

	// Other requests change files through a read-only descriptor, hold up their
	// writers, or aim SIGIO at any process.
	p.set(ifArg(1, everyBit, []uint32{
		unix.TCGETS, unix.TCGETS2, unix.TIOCGWINSZ, unix.TIOCINQ, unix.TIOCOUTQ, fionbio, fionclex, fioclex,
	}, allow, fail(unix.ENOTTY)), unix.SYS_IOCTL)
	p.set(ifArg(1, everyBit, []uint32{
		unix.F_DUPFD, unix.F_DUPFD_CLOEXEC, unix.F_GETFD, unix.F_SETFD, unix.F_GETFL, unix.F_SETFL, unix.F_GETPIPE_SZ,
		unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW,
	}, allow, fail(unix.EINVAL)), unix.SYS_FCNTL)

	// One of a pair of datagram sockets can send to any path.
	connectedKind := ifArg(1, socketKind, []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow, deny)
	p.set(ifArg(0, everyBit, []uint32{unix.AF_UNIX}, connectedKind, deny), unix.SYS_SOCKETPAIR)
	// Fast Open connects without connect.
	p.set(ifClear(3, unix.MSG_FASTOPEN, allow, deny), unix.SYS_SENDTO, unix.SYS_SENDMMSG)
	p.set(ifClear(2, unix.MSG_FASTOPEN, allow, deny), unix.SYS_SENDMSG)
	return p
}

// namespacesPolicy adds what the namespaces confine.
func namespacesPolicy() policy {
	p := basePolicy()
	p.set(allow, signalCalls...)
	p.set(allow, chmodCalls...)
	p.set(allow, chownCalls...)
	p.set(allow, unix.SYS_UTIMENSAT, unix.SYS_FALLOCATE, unix.SYS_SETSID, unix.SYS_SETPGID,
		unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_ACCEPT, unix.SYS_ACCEPT4)
	// Not every family stays in its network namespace: vsock does not.
	noFamily := fail(unix.EAFNOSUPPORT)
	routes := ifArg(0, everyBit, []uint32{unix.AF_NETLINK}, ifArg(2, everyBit, []uint32{unix.NETLINK_ROUTE}, allow, noFamily), noFamily)
	p.set(ifArg(0, everyBit, []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6}, allow, routes), unix.SYS_SOCKET)
	return p
}

// workspacePolicy adds what a container's root expects.
func workspacePolicy() policy {
	p := namespacesPolicy()
	p.set(allow, unix.SYS_SOCKETPAIR, unix.SYS_CAPSET)
	// The only terminals in reach are the workspace's own.
	p.set(ifArg(1, everyBit, []uint32{
		unix.TCSETS, unix.TCSETSW, unix.TCSETSF, unix.TCSETS2, unix.TCSETSW2, unix.TCSETSF2, unix.TCFLSH, unix.TCSBRK, unix.TCXONC,
		unix.TIOCSWINSZ, unix.TIOCGPTN, unix.TIOCSPTLCK, unix.TIOCGPTPEER, unix.TIOCPKT, unix.TIOCSCTTY, unix.TIOCNOTTY,
		unix.TIOCGPGRP, unix.TIOCSPGRP, unix.TIOCGSID,
		unix.SIOCGIFCONF, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFINDEX, unix.SIOCGIFNAME,
	}, allow, p[unix.SYS_IOCTL]), unix.SYS_IOCTL)
	// There is one user. Failing to give a file to another would break tar and cp -a.
	toRoot := func(owner uint32) rule {
		ours := []uint32{0, everyBit}
		return ifArg(owner, everyBit, ours, ifArg(owner+1, everyBit, ours, allow, pretend), pretend)
	}
	p.set(toRoot(1), chownCalls...)
	p.set(toRoot(2), unix.SYS_FCHOWNAT)
	p.set(pretend, unix.SYS_SETGROUPS, unix.SYS_SYNC, unix.SYS_SYNCFS)
	return p
}

// landlockPolicy closes what Landlock leaves open to a process of the same user.
func landlockPolicy(abi int) policy {
	p := basePolicy()
	tcp := ifArg(1, socketKind, []uint32{unix.SOCK_STREAM}, refer, deny)
	p.set(ifArg(0, everyBit, []uint32{unix.AF_INET}, tcp, fail(unix.EAFNOSUPPORT)), unix.SYS_SOCKET)
	p.set(refer, unix.SYS_CONNECT)
	p.set(deny, unix.SYS_BIND, unix.SYS_LISTEN)

	// All stay in one process group, which one signal kills however they fork.
	p.set(pretend, unix.SYS_SETSID, unix.SYS_SETPGID)
	// Landlock does not guard a file's mode, owner or times, and a filter cannot
	// tell which file is meant. Failing would break every copy that keeps them.
	p.set(pretend, chmodCalls...)
	p.set(pretend, chownCalls...)
	// The exception is "set this path to now", by which Python's touch asks
	// whether the file exists.
	p.set(ifClear(1, everyBit, pretend, ifClear(2, everyBit, deny, pretend)), unix.SYS_UTIMENSAT)
	// It can reserve a whole disk at once, beyond RLIMIT_FSIZE.
	p.set(fail(unix.EOPNOTSUPP), unix.SYS_FALLOCATE)

	signal := refer
	if abi >= abiScopes {
		signal = allow
	}
	p.set(signal, signalCalls...)
	// timeout(1) signals "its" group, in the belief that it has made one.
	p.set(ifClear(0, everyBit, pretend, signal), unix.SYS_KILL)

	if abi < abiTruncate {
		// Opening with O_TRUNC truncates even when it is not for writing.
		guard := func(flags uint32) rule {
			return ifArg(flags, unix.O_TRUNC|unix.O_ACCMODE, []uint32{unix.O_TRUNC, unix.O_TRUNC | unix.O_ACCMODE}, deny, allow)
		}
		p.set(deny, unix.SYS_TRUNCATE)
		p.set(guard(1), oldOpenCalls...)
		p.set(guard(2), unix.SYS_OPENAT)
	}
	return p
}
