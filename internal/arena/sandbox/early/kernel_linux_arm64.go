package early

import "syscall"

const sysSeccomp = syscall.SYS_SECCOMP
