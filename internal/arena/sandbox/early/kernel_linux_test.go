package early

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestTheKernelsNumbers(t *testing.T) {
	for i, pair := range [][2]int64{
		{sysOpenTree, unix.SYS_OPEN_TREE}, {sysMoveMount, unix.SYS_MOVE_MOUNT}, {sysCloseRange, unix.SYS_CLOSE_RANGE},
		{sysMountSetattr, unix.SYS_MOUNT_SETATTR}, {sysSeccomp, unix.SYS_SECCOMP},
		{oPath, unix.O_PATH}, {atWorkingDir, unix.AT_FDCWD}, {atEmptyPath, unix.AT_EMPTY_PATH}, {atRecursive, unix.AT_RECURSIVE},
		{openTreeClone, unix.OPEN_TREE_CLONE}, {moveFromFD, unix.MOVE_MOUNT_F_EMPTY_PATH},
		{mountReadOnly, unix.MOUNT_ATTR_RDONLY}, {mountNoSetuid, unix.MOUNT_ATTR_NOSUID},
		{mountNoDevices, unix.MOUNT_ATTR_NODEV}, {mountNoExec, unix.MOUNT_ATTR_NOEXEC},
		{closeRangeOnExec, unix.CLOSE_RANGE_CLOEXEC}, {sigSetMask, unix.SIG_SETMASK},
		{limitTasks, unix.RLIMIT_NPROC}, {limitSignals, unix.RLIMIT_SIGPENDING},
		{capVersion, unix.LINUX_CAPABILITY_VERSION_3}, {setNoNewPrivs, unix.PR_SET_NO_NEW_PRIVS},
		{seccompFilter, unix.SECCOMP_SET_MODE_FILTER}, {seccompListener, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER},
		{int64(unsafe.Sizeof(mountAttr{})), unix.MOUNT_ATTR_SIZE_VER0},
		{int64(unsafe.Sizeof(capSets{})), int64(unsafe.Sizeof(unix.CapUserData{}))},
	} {
		if pair[0] != pair[1] {
			t.Errorf("number %d is %d, want %d", i, pair[0], pair[1])
		}
	}
}
