#!/bin/sh
set -e
# gives takes the lines of an input and of its output, each parted by commas.
gives() { [ "$(echo "$1" | tr , '\n' | sh ports.sh | paste -sd, -)" = "$2" ]; }

case $1 in
sorts) gives 443,22,80 22,80,443 ;;
merges)
	gives 1-5,3-9 1-9
	gives 10-19,20,21-22 10-22
	gives 1-100,5-6,102 1-100,102
	gives 9-7,,7-7,0 0,7-9
	gives 5-5,5 5
	;;
esac
