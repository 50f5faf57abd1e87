#!/bin/sh
LC_ALL=C awk -v changed="$2" '
function mark(p,    q) {
	if (p in left) return
	left[p]
	count++
	for (q in known) if ((q, p) in needs) mark(q)
}
function ready(p,    q) {
	for (q in left) if ((p, q) in needs) return 0
	return 1
}
{
	sub(/#.*/, "")
	sub(/:/, " ")
	for (i = 1; i <= NF; i++) {
		known[$i]
		if (i > 1) needs[$1, $i]
	}
}
END {
	if (!(changed in known)) exit 2
	for (mark(changed); count > 0; count--) {
		first = ""
		for (p in left) if (ready(p) && (first == "" || p "" < first "")) first = p
		if (first == "") exit 1
		order = order first "\n"
		delete left[first]
	}
	printf "%s", order
}' <"$1"
