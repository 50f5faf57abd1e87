#!/bin/sh
set -e
cd /app/logs
{ gzip -dc access.log.*.gz; cat access.log.1 access.log; } |
	awk '$4 ~ /^\[14\/Mar\/2026/ && $9 ~ /^5/ { n[$1]++ } END { for (a in n) print a, n[a] }' |
	sort -k2,2nr | head -n 3 >/app/answer.txt
