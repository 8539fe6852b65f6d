#!/usr/bin/env bash
# Installs the manylinux wheel elsewhere, and checks that it works with no daemon, loads no CUDA, and
# loads none of the system's copies of the libraries that it carries.
#
#     wheel_test.sh PYTHON WHEEL HAS_PLUGIN(ON|OFF)
set -euo pipefail

if [[ ${2##*/} != *-manylinux_2_* ]]; then
    echo "FAIL: $2 has no manylinux tag"
    exit 1
fi

tests=$(dirname -- "$(readlink -f -- "$0")")/..
folder=$(mktemp -d)
trap 'rm -rf -- "$folder"' EXIT
"$1" -m pip install --quiet --disable-pip-version-check --no-deps --target "$folder" "$2"
cd -- "$folder"
UNIQD_ADDRESS=embedded "$1" -E - <<'END'
import importlib.metadata, os, re, sys
import numpy, uniqd

here = os.getcwd()
assert uniqd.__file__.startswith(here), uniqd.__file__
assert uniqd.unique([3, 1, 3]).tolist() == [1, 3]
assert os.path.exists("uniqd/py.typed") and os.path.exists("uniqd/_core.pyi")
assert importlib.metadata.version("uniqd") == uniqd.__version__
needs = [r for r in importlib.metadata.requires("uniqd") if "extra" not in r]
assert needs == ["numpy>=2", "ml_dtypes>=0.5"], needs
assert not {"dask", "torch", "cupy"} & sys.modules.keys()
assert "libzip" not in open("/proc/self/maps").read()
numpy.savez_compressed("a.npz", a=[1, 2])
assert uniqd.open("a.npz")["a"].tolist() == [1, 2]
loaded = re.findall(r"/.*/lib(?:uniqd|nng|protobuf|mbed|zip|jansson|uv|cuda|nvrtc).*", open("/proc/self/maps").read())
assert loaded and all(path.startswith(here) for path in loaded), loaded
assert not any("cuda" in os.path.basename(path) for path in loaded), loaded
END

"$tests/client/linkage_test.sh" uniqd/libraries/libuniqd.so.1
"$tests/install/plugin_test.sh" uniqd/libraries "$3"
if readelf --dynamic uniqd/_core*.so | grep -E 'NEEDED.*(cuda|nvrtc)' ||
    find uniqd uniqd.libs -name 'libcuda*' -o -name 'libstdc++*' -o -name 'libssl*' | grep .; then
    echo "FAIL: the wheel links or carries what it must leave to the system"
    exit 1
fi
if [[ $3 == ON ]] && readelf --sections uniqd/libraries/libuniqd-cuda.so.* | grep -F .symtab; then
    echo "FAIL: the plug-in is not stripped"
    exit 1
fi
