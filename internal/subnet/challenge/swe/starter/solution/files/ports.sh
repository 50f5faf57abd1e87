#!/bin/sh
# Compacts the list of ports on its input.
awk -F- 'NF { a = $1 + 0; b = $NF + 0; print (a < b ? a " " b : b " " a) }' | sort -n | awk '
	function flush() { if (open) print (low == high ? low : low "-" high) }
	open && $1 <= high + 1 { if ($2 > high) high = $2; next }
	{ flush(); open = 1; low = $1; high = $2 }
	END { flush() }'
