#!/usr/bin/env bash
# Checks the demo's answers, and that it leaves nothing behind however it ends.
set -euo pipefail

demo=$(dirname -- "$0")/../../docs/examples/demo.sh
folder=$(mktemp -d)
trap 'rm -rf -- "$folder"' EXIT
export TMPDIR="$folder/a tmp"
mkdir "$TMPDIR"

fail() {
    echo "FAIL: $1"
    cat "$folder/output"
    exit 1
}

expect_lines() {
    [[ $(grep -cE "$2" "$folder/output") == "$1" ]] || fail "expected $1 lines like '$2'"
}

expect_end() {
    local status=0
    wait "$1" || status=$?
    ((status == $2)) || fail "expected the exit status $2, not $status"
    [[ -z $(ls -A "$TMPDIR") ]] || fail "it left its folder behind"
}

expect_answers() {
    local method ran='(gpu|cpu)'
    [[ ${UNIQD_REQUIRE_GPU:-} != 1 ]] || ran=gpu
    for method in payload shared; do
        expect_lines 1 "unique +$method +$ran +$2 of $1 elements"
        expect_lines 1 "count +$method +$ran +$3 of $1 elements"
        expect_lines 1 "equal +$method +$ran +the array equals its copy"
    done
}

echo "its own data"
"$demo" >"$folder/output" 2>&1 &
expect_end $! 0
expect_answers 700000 100000 630000

echo "a file"
header="{'descr': '|u1', 'fortran_order': False, 'shape': (6,), }"
printf '\x93NUMPY\x01\x00\x76\x00%-117s\n\x05\x05\x00\x07\x07\x07' "$header" >"$folder/a file.npy"
"$demo" "$folder/a file.npy" >"$folder/output" 2>&1 &
expect_end $! 0
expect_answers 6 3 5

echo "a bad file"
echo "not an array" >"$folder/bad.npy"
"$demo" "$folder/bad.npy" >"$folder/output" 2>&1 &
expect_end $! 2
expect_lines 1 'bad\.npy'

echo "Ctrl-C while its clients wait for a pipe"
mkfifo "$folder/pipe"
env --default-signal=INT "$demo" "$folder/pipe" >"$folder/output" 2>&1 &
interrupted=$!
exec 3>"$folder/pipe" # returns once a client has opened it
kill -INT "$interrupted"
expect_end "$interrupted" 130
