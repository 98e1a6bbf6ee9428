#!/bin/sh
# Runs each fuzz test in turn, for `make fuzz`. Go takes one at a time.
# Usage: test/fuzz.sh TIME PACKAGE...
set -u
time=$1
shift
trap 'exit 130' INT TERM

# The sources are searched, since `go test -list` would link every package's tests.
folders=$(go list -f '{{.Dir}}' "$@") || exit
failed=
while read -r folder; do
	for name in $(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' "$folder"/*_test.go 2>/dev/null); do
		label=".${folder#"$(pwd -P)"} $name"
		echo "Fuzzing $label for $time"
		# By default, Go spends up to a minute on shortening each input that reaches new code.
		go test -vet=off -run '^$' -fuzz "^$name\$" -fuzztime "$time" -fuzzminimizetime 2s "$folder" </dev/null || failed="$failed\n  $label"
	done
done <<EOF
$folders
EOF

if [ -n "$failed" ]; then
	printf '\nFailed:%b\n' "$failed"
	exit 1
fi
