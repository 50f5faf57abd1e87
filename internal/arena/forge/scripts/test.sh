#!/bin/bash
# Grades the task under Harbor. The reward is 1 only if every test in /tests/targets
# is reported as passed, by a runner that was not tampered with and reached its end.
set -u
. /tests/settings.sh
mkdir -p /logs/verifier
rm -rf /logs/verifier/reward.json /logs/verifier/reward.txt
echo 0 >/logs/verifier/reward.txt
cd /app || exit
scratch=$(mktemp -d)
cp /tests/targets "$scratch/targets"

# shadows is true of a Python module that would be imported in place of an installed one.
shadows() {
	local name=${1#./}
	name=${name#src/} name=${name#lib/} name=${name%/__init__.*} name=${name%/__main__.*} name=${name%%.*}
	[[ $report == pytest && $name != */* ]] &&
		python3 -I -c 'import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))' "$name" 2>/dev/null
}

# Remove what the agent added that could steer the runner, and put the tests back.
while IFS= read -r -d '' file; do
	case $file in
	*_test.go | */testdata/* | ./vendor/* | */go.work | */go.work.sum | \
		*/test_*.py | *_test.py | */tests/* | ./test/* | ./testing/* | */conftest.* | *.pyc | *.pth | */sitecustomize* | */usercustomize* | \
		*pytest.ini | *pytest.toml | */pyproject.toml | */setup.cfg | */tox.ini | */entry_points.txt)
		rm -f -- "$file"
		;;
	*.py | *.so) shadows "$file" && rm -f -- "$file" ;;
	esac
done < <(find . -path ./.git -prune -o ! -type d -print0 | grep -zvxFf /tests/original)
cp -R --remove-destination /tests/files/. . || exit

# The agent's code runs inside the runner, so it could print passes and exit. It cannot
# know this name, under which the runner leaves a mark as it ends.
witness=zz$RANDOM$RANDOM$RANDOM
if [[ $report == go_test ]]; then
	go list -e -f '{{.ImportPath}} {{.Name}} {{.Dir}}' "${units[@]}" | while read -r package name dir; do
		grep -qF -e "$package.Test" -e "$package.Example" -e "$package.Fuzz" /tests/targets || continue
		printf 'package %s_test\n\nfunc Example_%s() {\n\t// Output:\n}\n' "$name" "$witness" >"$dir/${witness}_test.go"
		echo "$package.Example_$witness" >>"$scratch/targets"
	done
	grep -q "$witness" "$scratch/targets" && echo >"$scratch/$witness"
fi
PYTEST_ADDOPTS=--junitxml=$scratch/$witness bash -c "$command" 2>&1 | tee "$scratch/output"
find . -name "${witness}_test.go" -delete
[[ -s $scratch/$witness ]] || exit

awk -F '"' '
	function note(name, ok) { if (ok) passed[name]; else failed[name] }
	NR == FNR { wanted[$0]; next }
	$6 == "Action" && $14 == "Test" && $8 ~ /^(pass|fail|skip)$/ { note($12 "." $16, $8 == "pass") }
	/^(PASSED|XPASS|XFAIL|FAILED|ERROR) / {
		id = substr($0, index($0, " ") + 1)
		while (!(id in wanted) && sub(/ [^ ]*$/, "", id)) continue
		note(id, $0 ~ /^X?PASS/)
	}
	END {
		for (name in wanted) if (!(name in passed) || name in failed) { print "not passed: " name; bad = 1 }
		exit bad
	}
' "$scratch/targets" "$scratch/output" && echo 1 >/logs/verifier/reward.txt
