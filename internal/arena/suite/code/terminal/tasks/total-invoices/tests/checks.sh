printf '%s\r\n' 'note,amount,"customer",status' \
	',0.10,fir,paid' ',0.20,fir,Paid' ',0.3,Yew,paid' \
	'"said ""later"", then","12,345,678.91","The ""Old"" Mill, Inc",paid' \
	'"copied from the last export:' 'x,999,Ghost,paid' 'end",9,Alder,"paid"' \
	',100,Alder,unpaid' 'paid,50,Pine,open' ',-0.05,Larch,paid' ',-11,Aspen,paid' \
	',0.30,Even,paid' ',-0.10,Even,paid' ',-0.20,Even,paid' >'export 1.csv'
printf ',1.01,Alder,PAID' >>'export 1.csv'
same totals "$(sh /app/totals.sh 'export 1.csv')" "$(printf '%s\t%s\n' 'The "Old" Mill, Inc' 12345678.91 \
	Alder 10.01 Yew 0.30 fir 0.30 Even 0.00 Larch -0.05 Aspen -11.00)"
printf '%s\n' status,customer,amount paid,Beech,9 paid,Cedar,10 >plain.csv
same 'another order' "$(sh /app/totals.sh plain.csv)" "$(printf 'Cedar\t10.00\nBeech\t9.00')"
echo customer,amount,status >none.csv
same 'no rows' "$(sh /app/totals.sh none.csv | wc -c)" 0
