#!/bin/sh
set -eu
export LC_ALL=C
walk() {
	for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		if [ -L "$path" ]; then
			continue
		elif [ -d "$path" ]; then
			walk "$path"
		elif [ -f "$path" ] && [ -s "$path" ]; then
			sum=$(sha256sum <"$path")
			printf '%s %s\n' "${sum%% *}" "${path#./}"
		fi
	done
}
cd -- "$1"
walk . | sort | awk 'seen[$1]++ { print substr($0, 66) }' | sort
