backup() { sh /app/backup.sh "$@" || echo "status $?"; }
mkdir -p 'my files/folder' empty
for name in plain 'two  words' .hidden ..dots '*' -n 'back\slash' 'line
break'; do
	printf '%s.' "$name" >"my files/$name"
done
same 'first run' "$(backup 'my files' 'safe place/daily')" 'copied 8'
for file in 'my files'/* 'my files'/.*; do
	[ -d "$file" ] || same "$file" "$(cat "safe place/daily/${file##*/}")" "${file##*/}."
done
test ! -e 'safe place/daily/folder'
same 'second run' "$(backup 'my files' 'safe place/daily')" 'copied 0'
printf 'PLAIN.' >'my files/plain'
touch -t 200001010000 'my files/plain'
same 'after an edit' "$(backup 'my files' 'safe place/daily')" 'copied 1'
same 'the edit' "$(cat 'safe place/daily/plain')" PLAIN.
same 'an empty folder' "$(backup empty out)" 'copied 0'
same 'no such folder' "$(backup missing never 2>/dev/null | tail -n 1)" 'status 2'
test ! -e never
