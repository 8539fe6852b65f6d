#!/usr/bin/env bash
# Installs the daemon and its units under a temporary prefix, and has systemd verify and score them.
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
grep -F -- "--config \"$prefix/etc/uniqd/uniqd.conf\"" "$unit"
"$prefix/bin/uniqd" --check-config --config "$prefix/etc/uniqd/uniqd.conf"
test -f "$prefix/lib/systemd/system/sleep.target.wants/uniqd-sleep.service"
for key in state_dir allow_groups user_disk; do grep "$key = " "$prefix/share/man/man8/uniqd.8"; done
systemd-analyze verify --man=no --recursive-errors=no "$prefix"/lib/systemd/system/uniqd*
XDG_RUNTIME_DIR=$folder systemd-analyze verify --man=no --user --recursive-errors=no "$prefix"/lib/systemd/user/*
systemd-analyze security --offline=true --threshold=20 "$unit"
