mkdir -p 'db dumps/shop-20200101-0000.sql.gz' none
cd 'db dumps'
kept='shop-20251203-0100.sql.gz shop-20251230-2300.sql.gz shop-20260301-0100.sql.gz shop-20260301-1800.sql.gz shop-20260309-0900.sql.gz
shop-20240505-0100.sql.gz shop-20240505-0100.sql.gz.hold shop-eu-2-20230101-0100.sql.gz shop-eu-2-20230101-0300.sql.gz
shop-20210101-0100.sql.gz.part shop-2021011-0100.sql.gz Shop-20200101-0100.sql.gz Shop-20200101-0200.sql.gz Shop-20200101-0300.sql.gz
shop-20210101-0100.sqlxgz README'
for name in $kept shop-20250301-0100.sql.gz shop-20251120-0100.sql.gz shop-20251203-0200.sql.gz shop-20251230-0100.sql.gz \
	shop-20260301-0900.sql.gz shop-20260309-0800.sql.gz shop-eu-2-20230101-0200.sql.gz; do
	echo "$name" >"$name"
done
for name in shop-20260309-2300.sql.gz shop-20260401-0100.sql.gz shop-20251201-0100.sql.gz shop-20260402-0100.sql.gz shop-20260402-0100.sql.gz.hold; do
	: >"$name"
done
cd ..
for run in first second; do
	sh /app/prune.sh 'db dumps' >/dev/null
	same "after the $run run" "$(ls -A 'db dumps')" \
		"$(printf '%s\n' $kept shop-20200101-0000.sql.gz shop-20260402-0100.sql.gz shop-20260402-0100.sql.gz.hold | sort)"
done
same content "$(cd 'db dumps' && cat $kept)" "$(printf '%s\n' $kept)"
sh /app/prune.sh none >/dev/null
