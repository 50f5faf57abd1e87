#!/bin/sh
# Runs a Go test binary, for go test -exec. A panic ends the binary, and would hide
# every later test. So after one, each test is run in a process of its own.
log=$(mktemp)
"$@" >"$log" 2>&1
status=$?
if [ "$status" -le 1 ] || ! names=$("$1" -test.list '^(Test|Example|Fuzz)' 2>/dev/null); then
	cat "$log"
	exit "$status"
fi
for name in $names; do
	"$@" -test.run "^$name\$"
done
exit 1
