set -e
mkdir logs
awk 'function draw(n) { seed = (seed * 75 + 74) % 65537; return seed % n }
BEGIN {
	seed = 12
	split("200 200 200 301 404 500 502 503", status, " ")
	split("/ /cart /items/500 /search?q=503 /login", page, " ")
	split("access.log.3 access.log.2 access.log.1 access.log", file, " ")
	for (i = 0; i < 2400; i++) {
		minute = 1080 + i
		printf "10.0.%d.%d - - [%d/Mar/2026:%02d:%02d:%02d +0000] \"GET %s HTTP/1.1\" %d %d\n",
			draw(2), 1 + 10 * draw(7), 13 + int(minute / 1440), int(minute % 1440 / 60), minute % 60, draw(60),
			page[1 + draw(5)], status[1 + draw(8)], 400 + draw(200) > ("logs/" file[1 + int(i / 600)])
	}
}'
gzip -n logs/access.log.2 logs/access.log.3
printf '10.0.0.1 - - [14/Mar/2026:09:00:00 +0000] upstream timed out 504\n' >logs/error.log
