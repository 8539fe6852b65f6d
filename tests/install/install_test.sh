#!/usr/bin/env bash
# Installs under a temporary prefix, builds programs there through the CMake package and through
# pkg-config, and runs their jobs on the installed daemon.
#
#     install_test.sh CMAKE BUILD_DIR LIBDIR CONFIGURED_PREFIX HAS_PLUGIN(ON|OFF)
set -euo pipefail
cmake=$1 build=$2
here=$(dirname -- "$(readlink -f -- "$0")")

folder=$(mktemp -d)
daemon=
trap '[[ -z $daemon ]] || kill "$daemon"; wait; rm -rf -- "$folder"' EXIT
cd -- "$folder"
prefix="$folder/a prefix"
lib=$prefix/$3

# As cmake --install does, but leaving the build's record of a real installation alone.
sed '/file(WRITE /s|".*MANIFEST}"|manifest.txt|' "$build/cmake_install.cmake" >install.cmake
install_all() { DESTDIR='' "$cmake" "-DCMAKE_INSTALL_PREFIX=$prefix" "$@" -P install.cmake >/dev/null; }
install_all -DCOMPONENT=client
ls "$prefix"/{bin/uniqctl,include/uniqd.h} "$lib"/{libuniqd.so.1,pkgconfig/uniqd.pc} >/dev/null
for file in bin/uniqd etc lib/systemd lib/sysusers.d share/man/man8; do
    [[ ! -e $prefix/$file ]] || { echo "FAIL: the client component has $file" && exit 1; }
done
install_all
cmp "$here/../../proto/uniqd.proto" "$prefix/share/uniqd/uniqd.proto"
if grep -rIF -e "$build" -e "$(dirname -- "${here%/*}")/" "$lib/cmake" "$lib/pkgconfig"; then
    echo "FAIL: an installed file names the checkout or the build"
    exit 1
fi
if nm -D --defined-only "$prefix/bin/uniqd" | grep -w sendmsg && [[ -z ${CFLAGS:-} ]]; then
    echo "FAIL: the daemon replaces a function of the C library, as only a sanitizer may"
    exit 1
fi
"$here/plugin_test.sh" "$lib" "$5"

mkdir -p "$prefix/etc/uniqd"
echo '# edited' >"$prefix/etc/uniqd/uniqd.conf"
install_all
grep -qx '# edited' "$prefix/etc/uniqd/uniqd.conf"

cp -r "$here/consumer" .
"$cmake" -S consumer -B by-cmake "-DCMAKE_PREFIX_PATH=$prefix" >/dev/null
"$cmake" --build by-cmake
PKG_CONFIG_LIBDIR=$lib/pkgconfig pkg-config --cflags --libs 'uniqd >= 0.1' >flags
echo "${CFLAGS:-}" >>flags
xargs -a flags "${CC:-cc}" -std=c17 -Wall -Wextra -Werror -o by-pkg-config consumer/consumer.c

xargs -a flags "${CXX:-g++}" -std=c++17 -o example "$here/../../docs/examples/weld_and_coalesce.cpp"

"$prefix/bin/uniqd" --runtime-dir run --state-dir state --gpus none 2>log &
daemon=$!
until grep -qsw ready log; do
    kill -0 "$daemon" || { cat log && exit 1; }
    sleep 0.02
done

export UNIQD_ADDRESS=unix://$folder/run/uniqd.sock UNIQD_ON=cpu
# A build for /usr has no run path.
[[ $4 == /usr ]] && search=$lib || search=
LD_LIBRARY_PATH=$search "$prefix/bin/uniqctl" ping
for program in by-cmake/consumer ./by-pkg-config; do
    readelf -d "$program" | grep 'NEEDED.*\[libuniqd\.so\.[0-9]*\]'
    LD_LIBRARY_PATH=$lib "$program" | diff - <(echo "odd 3, kept 3, equal 1, in the daemon 1")
done
LD_LIBRARY_PATH=$lib ./example | diff - <(
    echo "5 vertices, 3 on the ground; triangles: 0 2 1 2 3 1 2 4 3"
    echo "5 entries, 3 on the diagonal, 1 zero: (0, 0) 5 (0, 2) 3 (1, 1) 0 (2, 0) 7 (2, 2) 9"
)
