#!/bin/sh
set -eu
export LC_ALL=C
cd -- "$1"
ls | while IFS= read -r old; do
	tidy=$(printf '%s\n' "$old" | tr '[:upper:]' '[:lower:]' | sed -e 's/[ _][ _]*/-/g' -e 's/\.jpeg$/.jpg/')
	if [ ! -f "$old" ] || [ "$tidy" = "$old" ]; then continue; fi
	stem=${tidy%.*} new=$tidy n=1
	while [ -e "$new" ]; do
		n=$((n + 1))
		new=$stem-$n${tidy#"$stem"}
	done
	mv -- "$old" "$new"
done
