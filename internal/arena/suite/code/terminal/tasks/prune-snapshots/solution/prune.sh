#!/bin/sh
set -eu
export LC_ALL=C
cd -- "$1"
ls | grep -E '^[a-z0-9-]+-[0-9]{8}-[0-9]{4}\.sql\.gz$' | sort -r | while read -r name; do
	if [ -f "$name" ]; then
		if [ -s "$name" ]; then echo "$name good"; else echo "$name failed"; fi
	fi
done | awk '
{ all[$1] }
$2 == "good" {
	db = substr($1, 1, length($1) - 21)
	day = db " " substr($1, length(db) + 2, 8)
	month = substr(day, 1, length(day) - 2)
	if (!(day in dayRank) && (dayRank[day] = ++days[db]) <= 3) keep[$1]
	if (!(month in monthRank)) monthRank[month] = ++months[db]
	if (monthRank[month] <= 2) oldest[month] = $1
}
END {
	for (month in oldest) keep[oldest[month]]
	for (name in all) if (!(name in keep)) print name
}' | while read -r name; do
	[ -e "$name.hold" ] || rm -- "$name"
done
