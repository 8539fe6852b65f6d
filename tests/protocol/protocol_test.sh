#!/usr/bin/env bash
# Runs this folder's tests, or skips them for want of their tools.
#
#     protocol_test.sh PYTHON
set -euo pipefail
here=$(dirname -- "$0")

if ! command -v protoc >/dev/null || ! "$1" -c 'import google.protobuf, pynng' 2>/dev/null; then
    echo "SKIP: protoc, protobuf or pynng is missing; ./run test installs them"
    exit 77
fi
# uniqctl's tests have the code that starts a private daemon.
PYTHONPATH=$here/../cli exec "$1" -B -m pytest -q -rfEs -p no:cacheprovider "$here"
