#!/usr/bin/env bash
# libuniqd exports the functions of its header and nothing else, links neither CUDA nor OpenSSL,
# and looks for no library in the current folder.
#
#     linkage_test.sh LIBRARY
set -euo pipefail

library=$1
header=$(dirname -- "$0")/../../client/include/uniqd.h

declared=$(grep -oP '^(?!static )\w[\w *]*?\K\buniqd_\w+(?=\()' "$header" | sort)
exported=$(nm --dynamic --defined-only --without-symbol-versions "$library" |
    awk '$2 != "A" { print $3 }' | sort)
diff --label declared --label exported -u <(echo "$declared") <(echo "$exported")

# Symbols show a static runtime, which the list of needed libraries would not.
linked=$(readelf --dynamic --syms --wide "$library")
if grep -E 'lib(cuda|nvrtc|nvidia)|\b_*cuda[A-Z]|\bcu[A-Z][a-z]' <<<"$linked"; then
    echo "$library links CUDA" >&2
    exit 1
fi
if grep -E 'NEEDED.*lib(ssl|crypto)\.' <<<"$linked"; then
    echo "$library loads OpenSSL before TLS is asked for" >&2
    exit 1
fi
if grep -E '\((RUNPATH|RPATH)\).*(\[:|::|:\])' <<<"$linked"; then
    echo "$library has an empty entry in its search path" >&2
    exit 1
fi
