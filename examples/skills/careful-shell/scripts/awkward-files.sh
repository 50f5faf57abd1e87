#!/bin/sh
# Makes a temporary folder of files that break careless scripts, and prints its path.
set -eu
top="$(mktemp -d)/awkward files"
mkdir -p "$top/sub folder" "$top/empty folder"
cd "$top"
for name in ordinary.txt ORDINARY.TXT ' leading space' 'wide   gap' -rf .dotfile '..double' '?[a]*' 'tab\there' "it's" 'sub folder/inner'; do
	printf '%s\n' "$name" >"./$name"
done
printf 'no final line end' >unfinished
printf 'dos\r\n' >crlf.txt
: >zero-bytes
cp ordinary.txt 'sub folder/same content'
ln -s ordinary.txt to-file
ln -s 'sub folder' to-folder
ln -s nowhere dangling
printf '%s\n' "$top"
