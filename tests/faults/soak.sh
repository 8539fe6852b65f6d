#!/usr/bin/env bash
# The long forms of the fault tests, side by side: soak.sh TEST_PROGRAM [PART...]
# A part is a case of test-faults. The variables that it reads override the counts here.
set -euo pipefail

program=${1:?give the path of test-faults}
shift
parts=("$@")
((${#parts[@]})) || parts=(endurance killed-daemons killed-clients allocations concurrent-writes
    stopped-clients descriptors connections disk sticky-errors gpu-memory limits)

cores=$(nproc)
shards=$((cores >= 8 ? 4 : 1)) # of each part that kills
kills=${UNIQD_TEST_KILLS:-1000}
seed=${UNIQD_TEST_SEED:-$RANDOM}
export UNIQD_TEST_KILLS=$(((kills + shards - 1) / shards))
export UNIQD_TEST_JOBS=${UNIQD_TEST_JOBS:-10000000}
export UNIQD_TEST_CLIENTS=${UNIQD_TEST_CLIENTS:-$((cores >= 8 ? 12 : 4))}
export UNIQD_TEST_ALLOCATION_GAP=${UNIQD_TEST_ALLOCATION_GAP:-1}
export UNIQD_TEST_SCRIBBLES=${UNIQD_TEST_SCRIBBLES:-100}
export UNIQD_TEST_LARGE=${UNIQD_TEST_LARGE:-1}
export CK_DEFAULT_TIMEOUT=${CK_DEFAULT_TIMEOUT:-7200}

run_part() {
    local output verdict=passed
    output=$(CK_RUN_CASE=$1 UNIQD_TEST_SEED=$2 "$program" 2>&1) || verdict=FAILED
    printf '== %s, seed %s: %s after %s s\n%s\n' "$1" "$2" "$verdict" "$SECONDS" "$output"
    [[ $verdict == passed ]]
}

running=()
for part in "${parts[@]}"; do
    copies=1
    [[ $part != killed-* ]] || copies=$shards
    for ((copy = 0; copy < copies; copy++)); do
        run_part "$part" $((seed + copy)) &
        running+=($!)
    done
done

failures=0
for pid in "${running[@]}"; do wait "$pid" || failures=$((failures + 1)); done
echo "soak: $failures of ${#running[@]} runs failed"
((failures == 0))
