#!/usr/bin/env bash
# An nvcc that is too old gives a build for the CPU and the reason, or an error if CUDA was asked for.
#
#     old_toolkit_test.sh CMAKE
set -euo pipefail
cmake=$1
script=$(dirname -- "$(readlink -f -- "$0")")/../../kernels/cuda/toolkit.cmake

folder=$(mktemp -d)
trap 'rm -rf -- "$folder"' EXIT
cd -- "$folder"
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(choice NONE)
include([[$script]])
message(STATUS "chosen: \${UNIQD_CUDA}")
END

# expect RELEASE PATTERN [OPTION]
expect() {
    printf '#!/bin/sh\necho "Cuda compilation tools, release %s, V%s.0"\n' "$1" "$1" >nvcc
    chmod +x nvcc
    rm -rf build
    local said
    said=$("$cmake" -B build "-DCMAKE_CUDA_COMPILER=$folder/nvcc" "${@:3}" 2>&1 || echo failed)
    [[ $(tr -s '\n ' ' ' <<<"$said") =~ $2 ]] || {
        printf 'FAIL: with CUDA %s, expected %s in:\n%s\n' "$1" "$2" "$said"
        exit 1
    }
}

expect 11.8 'CPU alone: .* is from CUDA 11\.8.* needs CUDA 12\.8 .*chosen: OFF'
expect 12.6 'UNIQD_CUDA is on, but .* is from CUDA 12\.6.*failed' -DUNIQD_CUDA=ON
expect 12.8 'chosen: ON'
expect 12.10 'chosen: ON'
expect 13.0 'UNIQD_CUDA is off.*chosen: OFF' -DUNIQD_CUDA=OFF
