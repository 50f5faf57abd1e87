#!/bin/sh
export LC_ALL=C
awk '
function row(    i, amount) {
	if (!rows++) {
		for (i = 1; i <= n; i++) column[field[i]] = i
	} else if (tolower(field[column["status"]]) == "paid") {
		amount = field[column["amount"]]
		gsub(/,/, "", amount)
		cents[field[column["customer"]]] += sprintf("%.0f", amount * 100)
	}
}
{
	sub(/\r$/, "")
	if (!quoted) { split("", field); n = 1 }
	for (i = 1; i <= length($0); i++) {
		c = substr($0, i, 1)
		if (c == "\"" && quoted && substr($0, i + 1, 1) == c) { field[n] = field[n] c; i++ }
		else if (c == "\"") quoted = !quoted
		else if (c == "," && !quoted) n++
		else field[n] = field[n] c
	}
	if (!quoted) row()
}
END { for (name in cents) printf "%s\t%.2f\n", name, cents[name] / 100 }
' <"$1" | sort -t "$(printf '\t')" -k2,2nr -k1,1
