set -e
mkdir -p project/bin project/build project/docs/build project/config project/var
cd project
echo 2.4.1 >VERSION
printf '#!/bin/sh\necho lit\n' >bin/lantern
chmod 755 bin/lantern
ln -s lantern bin/ln8
echo object >build/lantern.o
echo 'How to build' >docs/build/guide.md
echo 'What changed' >'docs/release notes.md'
echo 'root = true' >.editorconfig
echo TOKEN=local >.env
echo TOKEN=staging >config/.env
echo TOKEN= >config/.env.example
echo 'level = info' >config/app.log.conf
echo started >var/run.log
echo 'Logs go here' >var/catalog
