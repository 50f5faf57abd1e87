#!/bin/bash
# Searches a workspace, from its repository, for the lines in a file. It prints the
# first find as KIND, PLACE and LINE, parted by NUL bytes.
#
# usage: leaks.sh LINES FILE_OF_THE_ANSWER...
shopt -s nullglob
export LC_ALL=C
lines=$1
shift

report() {
	[[ -n $3 ]] || return 0
	printf '%s\0%s\0%s' "$@"
	exit 0
}

# search reads the names of files from its input.
search() {
	local place line
	{ IFS= read -r -d '' place && IFS= read -r line; } < <(xargs -0r grep -D skip -saHZo -m1 -Ff "$lines" --)
	report "$1" "$place" "$line"
}

# The host's folders are other devices, so this is all that the task has put here.
own() { find / /tmp -xdev \( -path /dev -o -path "${lines%/*}" \) -prune -o "$@"; }

search file < <(own -type f -print0)
while IFS= read -r -d '' objects; do
	report history "the git history in ${objects%/*}" \
		"$(git --git-dir="${objects%/*}" cat-file --batch-all-objects --batch 2>/dev/null | grep -ao -m1 -Ff "$lines" | head -n1)"
done < <(own -type d -name objects -print0)

# Of the host's packages, only a copy of this same project can hold its answer.
copies=()
if [[ -f go.mod && -n ${GOMODCACHE:-} ]]; then
	module=$(sed -nE 's/^module[[:space:]]+"?([^"[:space:]]+).*/\1/p' go.mod | sed -E 's|/v[0-9]+$||; s/[A-Z]/!\L&/g')
	copies+=("$GOMODCACHE/$module"@* "$GOMODCACHE/$module"/v*@*)
fi
if [[ "$* " == *".py "* ]]; then
	while IFS= read -r dir; do
		copies+=("$dir" "$dir"/*/_vendor "$dir"/*/vendor)
	done < <(cd / && PYTHONPATH='' python3 -c 'import sys; print(*sys.path[1:], sep="\n")' 2>/dev/null)
fi
search copy < <(for copy in "${copies[@]}"; do
	for file; do printf '%s\0' "$copy/$file" "$copy/${file#src/}" "$copy/${file#lib/}"; done
done)
