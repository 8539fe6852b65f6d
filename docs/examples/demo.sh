#!/usr/bin/env bash
# Starts a private uniqd, and has six processes at once run unique, count and equal through it.
#
#     demo.sh [FILE.npy]
#
# The programs come from $UNIQD_BIN_DIR, or else from build/bin in this checkout.
set -euo pipefail

bin=${UNIQD_BIN_DIR:-$(dirname -- "$(readlink -f -- "$0")")/../../build/bin}
folder=

fail() {
    printf 'demo: %s\n' "$1" >&2
    exit 2
}

clean_up() {
    trap '' HUP INT PIPE TERM
    local pid
    for pid in $(jobs -pr); do kill "$pid" 2>/dev/null || true; done
    wait
    [[ -z $folder ]] || rm -rf -- "$folder"
}

make_folder() {
    # A socket's whole path must fit in 107 bytes.
    local parent=${TMPDIR:-/tmp}
    [[ $parent == /* && ${#parent} -le 64 ]] || parent=/tmp
    folder=$(mktemp -d "$parent/uniqd-demo-XXXXXX")
}

start_daemon() {
    : >"$folder/log"
    "$bin/uniqd" --runtime-dir "$folder" --state-dir "$folder" 2>>"$folder/log" &
    local daemon=$! deadline=$((SECONDS + 60))
    until grep -qw ready "$folder/log"; do
        if ! kill -0 "$daemon" 2>/dev/null || ((SECONDS > deadline)); then
            cat "$folder/log" >&2
            fail "uniqd did not start"
        fi
        sleep 0.05
    done
    cat "$folder/log"
}

run_clients() {
    local job way pid clients=() status=0
    for job in unique count equal; do
        for way in payload shared; do
            "$bin/uniqd-demo-client" "ipc://$folder/uniqd.ipc" "$job" "$way" "$@" \
                >"$folder/${#clients[@]}.out" 2>"$folder/${#clients[@]}.err" &
            clients+=($!)
        done
    done
    for pid in "${clients[@]}"; do wait "$pid" || status=$?; done
    # A bad file draws the same complaint from every client.
    ((status == 0)) || fail "$(sort -u "$folder"/*.err | grep . || echo "a client ended with $status")"
}

(($# <= 1)) || fail "give at most one .npy file"
for program in uniqd uniqd-demo-client; do
    [[ -x $bin/$program ]] || fail "there is no $bin/$program; ./run demo builds it"
done

trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM

make_folder
start_daemon
run_clients "$@"
source='700000 made-up i32 values'
(($# == 0)) || printf -v source '%q' "$1"
printf '\nSix processes at once, over nng (ipc://), on %s:\n\n' "$source"
printf '%-8s %-7s %-8s %-7s %s\n' process job by 'ran on' answer
cat "$folder"/*.out
