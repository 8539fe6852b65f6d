#include "tests/bench/peer_std.hpp"

const char *std_version() { return "GCC " __VERSION__ " -O3 -march=" BENCH_MARCH; }

uniqd_status std_run(const peer_query *query, peer_answer *out, uniqd_error *err) {
    return bench::run<bench::standard_library>(query, out, err);
}
