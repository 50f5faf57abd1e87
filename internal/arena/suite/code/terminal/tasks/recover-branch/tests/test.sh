#!/bin/sh
# The checks leave the disk before they run, so the agent's script cannot read them.
checks=$(cat /tests/checks.sh) && rm /tests/checks.sh || exit 1
same() { [ "$2" = "$3" ] || { printf '%s: got\n%s\nwant\n%s\n' "$@"; exit 1; }; }
export LC_ALL=C
{
	(set -e; cd "$(mktemp -d)"; eval "$checks")
	status=$?
	mkdir -p /logs/verifier && rm -f /logs/verifier/reward.*
	echo $((status == 0)) >/logs/verifier/reward.txt
	exit $status
}
