mkdir -p 'the disk/b/deep/er' 'the disk/.cache' 'the disk/a  b' unique
cd 'the disk'
echo one | tee Zebra apple 'a  b/two  spaces' >b/deep/er/-copy
echo two | tee .cache/x 'back\slash' >b/.also
echo ONE >b/apple
printf one >no-newline
: >empty
: >b/empty
ln -s apple link
ln -s b folder-link
cd ..
before=$(ls -AR; grep -r '' . | sort)
same duplicates "$(sh /app/duplicates.sh 'the disk')" 'a  b/two  spaces
apple
b/.also
b/deep/er/-copy
back\slash'
same 'the files' "$(ls -AR; grep -r '' . | sort)" "$before"
echo one >unique/apple
same 'no duplicates' "$(sh /app/duplicates.sh "$PWD/unique" | wc -c)" 0
