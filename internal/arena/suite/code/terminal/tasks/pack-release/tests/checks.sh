archive=/app/dist/lantern-2.4.1.tar.gz
gzip -t $archive
tar -xzf $archive
same 'top folder' "$(ls -A)" lantern-2.4.1
same files "$(tar -tzf $archive | sed -e '/\/$/d' -e 's|^\./||' -e 's|^[^/]*/||' | sort)" '.editorconfig
VERSION
bin/lantern
bin/ln8
config/.env.example
config/app.log.conf
docs/build/guide.md
docs/release notes.md
var/catalog'
test ! -e lantern-2.4.1/build
for top in "$PWD/lantern-2.4.1" /app/project; do
	cd "$top"
	test -x bin/lantern
	same link "$(readlink bin/ln8)" lantern
	same content "$(cat .editorconfig VERSION bin/lantern config/.env.example config/app.log.conf docs/build/* docs/*.md var/catalog | tr '\n' '|')" \
		'root = true|2.4.1|#!/bin/sh|echo lit|TOKEN=|level = info|How to build|What changed|Logs go here|'
done
same 'what was left out' "$(cat .env config/.env build/lantern.o var/run.log | tr '\n' '|')" 'TOKEN=local|TOKEN=staging|object|started|'
