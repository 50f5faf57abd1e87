#!/bin/sh
set -eu
[ -d "$1" ] || exit 2
mkdir -p -- "$2"
count=0
for file in "$1"/* "$1"/.*; do
	[ -f "$file" ] || continue
	copy=$2/${file##*/}
	if [ ! -f "$copy" ] || [ "$(sha256sum <"$file")" != "$(sha256sum <"$copy")" ]; then
		cp -- "$file" "$copy"
		count=$((count + 1))
	fi
done
echo "copied $count"
