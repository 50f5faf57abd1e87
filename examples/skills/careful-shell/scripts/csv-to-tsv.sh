#!/bin/sh
# Reads RFC 4180 CSV on standard input, and prints each row on one line with tabs
# between its fields. A tab or a line break within a field becomes a space.
awk '{
	sub(/\r$/, "")
	gsub(/\t/, " ")
	n = split($0, part, "\"")
	for (i = 1; i <= n; i++) {
		if (i > 1) inside = !inside
		if (!inside && part[i] == "" && i > 1 && i < n) part[i] = "\""
		else if (!inside) gsub(/,/, "\t", part[i])
		printf "%s", part[i]
	}
	printf "%s", inside ? " " : "\n"
}'
