#!/usr/bin/env bash
# Installs the daemon and its unit under a temporary prefix, and has systemd verify the unit.
#
#     unit_test.sh CMAKE BUILD_DIR
set -euo pipefail

if ! command -v systemd-analyze >/dev/null; then
    echo "SKIP: systemd-analyze is not installed"
    exit 77
fi

folder=$(mktemp -d)
trap 'rm -rf -- "$folder"' EXIT
prefix="$folder/a prefix"

# Unlike cmake --install, these leave the build's record of a real installation alone.
for part in daemon deploy; do
    DESTDIR='' "$1" "-DCMAKE_INSTALL_PREFIX=$prefix" -P "$2/$part/cmake_install.cmake"
done

unit=$prefix/lib/systemd/system/uniqd.service
grep -F "ExecStart=\"$prefix/bin/uniqd\"" "$unit"
grep "^u $(sed -n 's/^User=//p' "$unit") " "$prefix/lib/sysusers.d/uniqd.conf"
systemd-analyze verify --recursive-errors=no "$unit"
