set -e
mkdir sample
for name in 'Beach Day.JPEG' beach-day.jpg IMG_0042.jpg 'Read Me'; do
	echo "$name" >"sample/$name"
done
