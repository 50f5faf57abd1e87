set -e
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=Shop GIT_AUTHOR_EMAIL=shop@example.invalid GIT_COMMITTER_NAME=Shop GIT_COMMITTER_EMAIL=shop@example.invalid
hour=10
commit() {
	hour=$((hour + 1))
	export GIT_AUTHOR_DATE="2026-03-02T$hour:00:00Z" GIT_COMMITTER_DATE="2026-03-02T$hour:00:00Z"
	echo "$2" >>"$1"
	git add "$1"
	shift 2
	git commit -q "$@"
}
git init -q --template= --object-format=sha1 -b main shop
cd shop
git config gc.reflogExpire never
git config gc.reflogExpireUnreachable never
commit prices 'tea 400' -m 'List prices'
git checkout -q -b discounts
commit discounts 'tea 10' -m 'Add discounts'
commit discounts 'coffee 50' -m 'Discount coffee'
commit discounts 'limit 20' --amend -m 'Discount coffee'
commit discounts 'everything 100' -m 'Finish discounts'
git reset -q --hard HEAD^
git checkout -q -b discounts-v2
commit discounts 'cake 5' -m 'More discounts'
git checkout -q main
git branch -q -D discounts discounts-v2
commit prices 'coffee 500' -m 'Price coffee'
echo 'cake 350' >>prices
