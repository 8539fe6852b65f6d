#!/usr/bin/env bash
# How a build finds nvcc and chooses its GPUs. An nvcc that will not do gives a build for the CPU and
# the reason, or an error if CUDA was asked for.
#
#     toolkit_test.sh CMAKE
set -euo pipefail
cmake=$1
scripts=$(dirname -- "$(readlink -f -- "$0")")/../../kernels/cuda

folder=$(mktemp -d)
trap 'rm -rf -- "$folder"' EXIT
cd -- "$folder"
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.22)
project(choice NONE)
include([[$scripts/toolkit.cmake]])
if(UNIQD_CUDA)
  include([[$scripts/architectures.cmake]])
endif()
message(STATUS "chosen: \${UNIQD_CUDA} \${CMAKE_CUDA_ARCHITECTURES}.")
if(NOT UNIQD_CUDA)
  message(STATUS "support: \${gpu_support}")
endif()
END

mkdir -p bin toolkit/bin
cat >toolkit/bin/nvcc <<'END'
#!/bin/sh
case $1 in
--version) echo "Cuda compilation tools, release $RELEASE, V$RELEASE.0" ;;
--list-gpu-code) echo sm_61 sm_75 sm_80 sm_86 sm_90 sm_120 ;;
*) echo "$COMPLAINT" >&2 ;;
esac
END
cat >bin/nvidia-smi <<'END'
#!/bin/sh
echo "$GPUS"
END
chmod +x toolkit/bin/nvcc bin/nvidia-smi
export PATH=$folder/bin:$PATH RELEASE=13.0 COMPLAINT='' GPUS=''
unset CUDACXX CUDAARCHS

# expect_found PATTERN [OPTION...]
expect_found() {
    rm -rf build
    local said
    said=$("$cmake" -B build "${@:2}" 2>&1 || echo failed)
    [[ $(tr -s '\n ' ' ' <<<"$said") =~ $1 ]] || {
        printf 'FAIL: expected %s in:\n%s\n' "$1" "$said"
        exit 1
    }
}

expect() { expect_found "$@" "-DCMAKE_CUDA_COMPILER=$folder/toolkit/bin/nvcc"; }

RELEASE=11.8 expect 'chosen: OFF.*no, since .* is from CUDA 11\.8.* install .* 12\.8 '
RELEASE=12.6 expect 'UNIQD_CUDA is on, but .* is from CUDA 12\.6.*failed' -DUNIQD_CUDA=ON
RELEASE=12.8 expect 'chosen: ON'
RELEASE=12.10 expect 'chosen: ON'
COMPLAINT='nvrtc.h: No such file' expect 'chosen: OFF.* lacks nvrtc\.h'
expect 'chosen: OFF.*UNIQD_CUDA is off.* UNIQD_CUDA=ON' -DUNIQD_CUDA=OFF

# These two are newer than any real one, and cannot compile, so the message names the one taken.
mkdir -p older/bin
printf '#!/bin/sh\necho release 99.9,\n' >older/bin/nvcc
chmod +x older/bin/nvcc
newest='chosen: OFF.*/toolkit/bin/nvcc cannot compile'
RELEASE=99.10 CUDA_HOME=$folder/toolkit PATH=$folder/older/bin:$PATH expect_found "$newest"
RELEASE=99.10 CUDA_HOME=$folder/older PATH=$folder/older/bin:$PATH:$folder/toolkit/bin expect_found "$newest"
CUDA_HOME=$folder/older CUDACXX=$folder/toolkit/bin/nvcc expect_found "$newest"
CUDACXX=$folder/other expect_found 'chosen: OFF.*/other is not a working nvcc'

all='ON 75;80-real;.*;120-real\.'
pip=(-DSKBUILD=2 -DCMAKE_BUILD_TYPE=Release)
expect "No supported GPU.*$all"
GPUS='8.6 99.0' expect "$all"
GPUS=8.6 expect 'ON 86-real\.'
GPUS=8.6 expect "$all" -DCMAKE_BUILD_TYPE=Release
GPUS='8.6 6.1 8.6 9.0' expect 'ON 86-real;90-real\.' "${pip[@]}"
GPUS=8.6 expect "$all" "${pip[@]}" -DUNIQD_ALL_GPUS=ON
expect "$all" "${pip[@]}"
expect 'ON 90-real\.' -DUNIQD_ONLY_RUNS_HERE=ON
GPUS=8.6 expect 'ON 86-real\.' -DUNIQD_ONLY_RUNS_HERE=ON
