// Thrust and rocPRIM calls on a struct, with functors that capture, ported to libuniqd. It checks
// each answer against the standard library's, which takes the same functors.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <vector>

#include <uniqd.h>

struct Hit {
    int32_t track;
    uint8_t layer;
    float position[2];
    double energy;
};
UNIQD_DEFINE_RECORD(hit_record, Hit, track, layer, position, energy);

namespace {

uniqd_error err;

void check(uniqd_status status) {
    if (status != UNIQD_OK) throw std::runtime_error(err.message);
}

void report(const char *what, uint64_t got, size_t want) {
    std::printf("%s: %zu\n", what, static_cast<size_t>(got));
    if (got != want) throw std::runtime_error("the standard library disagrees");
}

uniqd_array view(const std::vector<Hit> &hits) {
    return uniqd_view_records(&hit_record, hits.data(), hits.size());
}

// thrust::count_if(hits.begin(), hits.end(), is_bright)
void count_bright(uniqd_client *client, const std::vector<Hit> &hits, double threshold, int layer) {
    auto is_bright = [=](const Hit &x) { return x.energy > threshold && x.layer == layer; };

    const uniqd_scalar captures[] = {uniqd_real(threshold), uniqd_int(layer)};
    const uniqd_predicate bright = uniqd_where_with("x.energy > $0 && x.layer == $1", captures, 2);
    uniqd_result result;
    check(uniqd_count_if(client, view(hits), bright, &result, &err));

    report("bright hits", result.count, std::count_if(hits.begin(), hits.end(), is_bright));
}

// rocprim::adjacent_find(..., is_close), written as a job
void find_close_pair(uniqd_client *client, const std::vector<Hit> &hits, float gap) {
    auto is_close = [=](const Hit &a, const Hit &b) {
        return std::abs(a.position[0] - b.position[0]) < gap;
    };

    const uniqd_scalar capture = uniqd_real(gap);
    uniqd_job job = uniqd_make_job(UNIQD_OP_ADJACENT_FIND, view(hits));
    job.predicate = uniqd_where_with("abs(a.position[0] - b.position[0]) < $0", &capture, 1);
    uniqd_result result;
    check(uniqd_run(client, &job, &result, &err));

    report("first close pair", result.index,
           std::adjacent_find(hits.begin(), hits.end(), is_close) - hits.begin());
}

// hits.erase(thrust::unique(hits.begin(), hits.end(), same_track), hits.end())
void keep_first_of_each_track(uniqd_client *client, std::vector<Hit> hits) {
    auto same_track = [](const Hit &a, const Hit &b) { return a.track == b.track; };
    std::vector<Hit> firsts;
    std::unique_copy(hits.begin(), hits.end(), std::back_inserter(firsts), same_track);

    uniqd_result result;
    check(uniqd_unique_if(client, view(hits), uniqd_where("a.track == b.track"), &result, &err));
    hits.resize(result.count);

    report("tracks", hits.size(), firsts.size());
    check(uniqd_mismatch(client, view(hits), view(firsts), &result, &err));
    report("of which the same", result.index, firsts.size());
}

} // namespace

int main() try {
    std::vector<Hit> hits(1000);
    for (int i = 0; i < 1000; i++)
        hits[i] = {i / 8,
                   static_cast<uint8_t>(i % 8),
                   {std::sqrt(static_cast<float>(i)), 0},
                   i % 100 / 10.0};

    uniqd_client *client;
    check(uniqd_connect(nullptr, &client, &err));
    const std::unique_ptr<uniqd_client, decltype(&uniqd_close)> owner(client, uniqd_close);
    count_bright(client, hits, 7.5, 3);
    find_close_pair(client, hits, 0.03F);
    keep_first_of_each_track(client, hits);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
