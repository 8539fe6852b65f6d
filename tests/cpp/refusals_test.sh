#!/usr/bin/env bash
# What uniqd.hpp cannot translate must not compile, and the first error must say what to write.
#
#     refusals_test.sh CXX
set -euo pipefail
root=$(dirname -- "$(readlink -f -- "$0")")/../..
folder=$(mktemp -d)
trap 'rm -rf -- "$folder"' EXIT
compile=("$1" -std=c++17 "-I$root/client/include" "-I$root/proto/include")

cat >"$folder/prelude.hpp" <<'END'
#include <functional>
#include <list>
#include <uniqd.hpp>
using namespace uniqd::placeholders;
struct Plain { int a, b; };
struct Mixed { int a; float b; };
UNIQD_STRUCT(Mixed, a, b);
struct is_odd { bool operator()(int x) const { return x % 2; } };
template <class T = void> struct is_small { using is_transparent = void; bool operator()(T) const; };
extern int *p;
extern Plain *plain;
extern Mixed *mixed;
END
"${compile[@]}" -x c++-header "$folder/prelude.hpp" -o "$folder/prelude.hpp.gch"

# refused WORDS STATEMENT
refused() {
    if "${compile[@]}" -fsyntax-only -include "$folder/prelude.hpp" -x c++ - \
        <<<"void test() { $2; }" 2>"$folder/errors"; then
        echo "FAIL: this compiles: $2"
        exit 1
    fi
    grep -m 1 'error:' "$folder/errors" | grep -qF -- "$1" && return
    cat "$folder/errors"
    echo "FAIL: the first error of $2 lacks: $1"
    exit 1
}

spelling='_1 > t && _1 % 2 == 1'
refused "$spelling" 'uniqd::count_if(p, p, [](int x) { return x > 1; })'
refused "$spelling" 'uniqd::unique(p, p, [](auto a, auto b) { return a == b; })'
refused "$spelling" 'uniqd::find_if(p, p, is_odd())'
refused "$spelling" 'uniqd::find_if(p, p, is_small<int>())'
refused 'there is no _2' 'uniqd::count_if(p, p, _1 < _2)'
refused 'UNIQD_STRUCT(Vertex, x, y, z)' 'uniqd::unique(plain, plain)'
refused 'get<&Vertex::x>(_1)' 'uniqd::count_if(mixed, mixed, _1 > 0)'
refused 'they need one type' 'auto z = uniqd::make_zip_iterator(p, mixed); uniqd::unique(z, z)'
refused 'a contiguous container' 'auto r = std::make_reverse_iterator(p); uniqd::count(r, r, 1)'
refused 'a contiguous container' 'std::list<int> l; uniqd::unique_copy(p, p, l.begin())'
refused 'nothing is converted' 'long out[1]; uniqd::unique_copy(p, p, out)'
refused 'cannot be const' 'const int *in = p; uniqd::unique(in, in)'
refused 'has no end' 'const char *text = ""; uniqd::equal(text, text, text, text)'
refused 'a float or a double' 'uniqd::count(p, p, 1.0L)'
refused 'a float or a double' 'double half = 0.5; uniqd::count(p, p, std::cref(half))'
refused 'in long double' 'long double zero = -0.0L; uniqd::count_if(&zero, &zero + 1, _1)'
