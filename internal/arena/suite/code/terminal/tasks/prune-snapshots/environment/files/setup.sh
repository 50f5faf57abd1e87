set -e
mkdir sample
for stamp in 20260105-0300 20260201-0300 20260214-0300 20260301-0300 20260302-0300 20260303-0300 20260303-1500; do
	echo "-- $stamp" >"sample/shop-$stamp.sql.gz"
done
