#include "tests/bench/finding.h"

#include <assert.h>
#include <stdio.h>

#include "proto/util/base.h"

void finding_add(struct finding *finding, const char *name, double value) {
    assert(finding->figure_count < MAX_FIGURES);
    finding->figures[finding->figure_count].name = name;
    finding->figures[finding->figure_count++].value = value;
}

void finding_add_peer(struct finding *finding, const char *name, const char *note, unsigned threads,
                      double us) {
    assert(finding->peer_count < MAX_PEERS);
    struct peer_time *peer = &finding->peers[finding->peer_count++];
    *peer = (struct peer_time){name, us, .threads = threads};
    snprintf(peer->note, sizeof peer->note, "%.*s", (int)sizeof peer->note - 1, note);
}

static bool is_of_class(const struct peer_time *peer, enum peer_class class) {
    return class == ANY_PEER || (class == ONE_THREAD ? peer->threads == 1 : peer->threads > 1);
}

const struct peer_time *finding_best_peer(const struct finding *finding, enum peer_class class) {
    static const struct peer_time nobody;
    const struct peer_time *best = &nobody;
    for (const struct peer_time *peer = finding->peers; peer < finding->peers + finding->peer_count;
         peer++)
        if (peer->us > 0 && is_of_class(peer, class) && (!best->name || peer->us < best->us))
            best = peer;
    return best;
}

double finding_usual_target_us(const struct finding *finding) {
    return MAX(finding_best_peer(finding, ANY_PEER)->us / 2,
               finding->floor_us * (finding->writes ? 1.2 : 1.1));
}

void finding_judge(struct finding *finding, double target_us) {
    finding->target_us = target_us;
    finding->verdict = finding->ours_us <= target_us ? TARGET_MET : TARGET_MISSED;
}
