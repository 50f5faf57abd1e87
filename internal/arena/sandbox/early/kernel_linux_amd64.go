package early

const sysSeccomp = 317
