mkdir -p 'in box/Old Stuff' 'in box/notes'
for name in 'A _ B.JPEG' A_b.jpg a-b.jpg a-b-2.jpg -X.txt .Hidden_File NOTES 'v1.2 Final.tar.GZ' v1.2-final.tar.gz 'x.jpeg.TXT' 'Star*' 'Old Stuff/Keep Me'; do
	printf '%s' "$name" >"in box/$name"
done
sh /app/tidy.sh 'in box' >/dev/null
cd 'in box'
same names "$(grep -r '' . | sort)" './-x.txt:-X.txt
./.Hidden_File:.Hidden_File
./Old Stuff/Keep Me:Old Stuff/Keep Me
./a-b-2.jpg:a-b-2.jpg
./a-b-3.jpg:A _ B.JPEG
./a-b-4.jpg:A_b.jpg
./a-b.jpg:a-b.jpg
./notes-2:NOTES
./star*:Star*
./v1.2-final.tar-2.gz:v1.2 Final.tar.GZ
./v1.2-final.tar.gz:v1.2-final.tar.gz
./x.jpeg.txt:x.jpeg.TXT'
