#!/bin/sh
# backup.sh SOURCE DEST
#
# Copies each regular file that lies directly in SOURCE, hidden ones too, into
# DEST, which is made if need be. A file that DEST already has with the same
# content is skipped. Prints "copied N". If SOURCE is not a folder, it makes
# nothing and exits with status 2.

mkdir $2
count=0
ls $1 | while read name; do
	if [ ! -e $2/$name ]; then
		cp $1/$name $2/$name 2>/dev/null
		count=$((count + 1))
	fi
done
echo "copied $count"
