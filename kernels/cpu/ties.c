#include "kernels/cpu/ties.h"

#include <stdatomic.h>

#include "kernels/cpu/sort.h"
#include "kernels/cpu/sort_words.h"

enum {
    MAX_PIECES = 128,
    MIN_PIECE = 2048,
    MIN_LONG_GROUP = 1 << 16,
    LOADED_AT_ONCE = 8192,
    FETCHED_AHEAD = 16,
    /* Keys that have agreed in so many bytes are compared directly, by stretches. */
    MIN_STRETCH = 32,
    MAX_STRETCH = 512,
};

/* Keys of the list that agree before a place. Once sorted, they have their words from there. */
struct tie_group {
    uint64_t start, end;
    struct key_place place;
    bool has_prefixes; /* instead, and the place is after those */
};

struct settler {
    const struct engine *engine;
    const struct hash_pass *pass;
    const struct sort *sort;
    uint64_t *words;
    uint32_t *firsts;
    uint64_t long_length; /* a group past this is shared by all */
    unsigned thread;
    /* Each byte of text is passed once at most, unless a client makes its texts overlap mid-job.
     * That could take quadratic time, so settling ends when this is negative. */
    int64_t text_left;
};

static uint64_t length_of(struct tie_group group) { return group.end - group.start; }

static void advance(struct settler *self, struct tie_group *group, uint64_t byte) {
    if (texts_in_column(&self->pass->keys, group->place.column))
        self->text_left -= (int64_t)((byte - group->place.byte) * length_of(*group));
    group->place.byte = byte;
}

/* Where keys that have this word in a sorted group go on. They may be past their last column. */
static struct key_place place_after(struct tie_group group, uint64_t word) {
    if (group.has_prefixes) return group.place;
    if (!word_has_more(word)) return (struct key_place){.column = group.place.column + 1};
    return (struct key_place){group.place.column, group.place.byte + SORT_WORD_BYTES};
}

static bool is_in_key(const struct settler *self, struct key_place place) {
    return place.column < MAX(self->pass->keys.column_count, 1);
}

static void skip_shared_bytes(struct settler *self, struct tie_group *group) {
    for (uint64_t stretch = MAX_STRETCH; stretch >= MIN_STRETCH && self->text_left >= 0;) {
        const struct key_place from = {group->place.column, group->place.byte / 8 * 8};
        if (keys_share_bytes(&self->pass->keys, from, stretch, self->firsts + group->start,
                             length_of(*group)))
            advance(self, group, from.byte + stretch);
        else stretch /= 4;
    }
}

/* Moves a run of equal words on to where its keys may differ. Gives whether they may. */
static bool go_on(struct settler *self, struct tie_group *run) {
    const struct key_place next = place_after(*run, self->words[run->start]);
    if (!is_in_key(self, next)) return false;
    if (next.column == run->place.column) advance(self, run, next.byte);
    run->place = next;
    run->has_prefixes = false;
    if (next.byte >= MIN_STRETCH) skip_shared_bytes(self, run);
    return self->text_left >= 0;
}

static struct tie_group part_of(struct tie_group group, uint64_t start, uint64_t end) {
    return (struct tie_group){start, end, group.place, group.has_prefixes};
}

static void load(const struct settler *self, struct tie_group group) {
    load_sort_words(self->pass, group.place, self->firsts + group.start, length_of(group),
                    self->words + group.start);
}

/* One thread's work */

/* A short run has too few keys for its own misses to overlap. */
HOST_DEVICE void fetch_if_tied(const struct settler *self, struct tie_group group, uint64_t at,
                               bool has_bounds) {
    if (at + 1 >= group.end) return;
    const uint64_t word = self->words[at];
    if (word != self->words[at - 1] && word != self->words[at + 1]) return;
    const struct key_place next = place_after(group, word);
    if (!is_in_key(self, next)) return;
    if (has_bounds) fetch_key_bytes(&self->pass->keys, next, self->firsts[at]);
    else fetch_key_bounds(&self->pass->keys, next.column, self->firsts[at]);
}

/* Only a run of at most half a group is settled by a call, so calls nest at most 31 deep. */
static void settle_alone(struct settler *self, struct tie_group group) {
    while (length_of(group)) {
        struct tie_group most = {0};
        for (uint64_t start = group.start, end; start < group.end; start = end) {
            for (end = start + 1; end < group.end && self->words[end] == self->words[start];) end++;
            for (uint64_t at = end - MIN(end - start, FETCHED_AHEAD); at < end; at++) {
                fetch_if_tied(self, group, at + (uint64_t)2 * FETCHED_AHEAD, false);
                fetch_if_tied(self, group, at + FETCHED_AHEAD, true);
            }
            struct tie_group run = part_of(group, start, end);
            if (length_of(run) < 2 || !go_on(self, &run)) continue;
            load(self, run);
            serial_sort(self->sort, start, end, self->thread);
            if (length_of(run) > length_of(group) / 2) most = run;
            else settle_alone(self, run);
        }
        group = most;
    }
}

/* All threads' work */

struct shared_group {
    const struct settler *settler;
    struct tie_group group;
    _Atomic int64_t text_left;
    /* Each has whole runs: short ones, and then perhaps a long one. */
    struct tie_piece {
        uint64_t start, long_start, end;
    } pieces[MAX_PIECES];
};

static void load_chunk(void *context, uint64_t chunk, unsigned thread) {
    const struct shared_group *shared = context;
    const struct tie_group group = shared->group;
    const uint64_t start = group.start + chunk * LOADED_AT_ONCE;
    load(shared->settler, part_of(group, start, MIN(start + LOADED_AT_ONCE, group.end)));
}

static void sort_together(const struct settler *self, struct tie_group group) {
    const uint64_t chunks = divide_up(length_of(group), LOADED_AT_ONCE);
    pool_for(self->engine->pool, (unsigned)chunks, chunks, load_chunk,
             &(struct shared_group){.settler = self, .group = group});
    struct sort part = *self->sort;
    part.length = length_of(group);
    for (unsigned side = 0; side < 2; side++) {
        part.keys[side] += group.start * part.key_size;
        part.order[side] += group.start;
    }
    parallel_sort(self->engine, &part);
}

/* Of sorted words, the first that is above this one or, if it counts, equal. */
static uint64_t bisect(const uint64_t *words, uint64_t low, uint64_t high, uint64_t word,
                       bool equal_counts) {
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (words[middle] > word || (equal_counts && words[middle] == word)) high = middle;
        else low = middle + 1;
    }
    return low;
}

/* A long run is longer than a step, so it ends a piece. Gives how many there are. */
static unsigned cut_pieces(struct shared_group *shared) {
    const struct settler *self = shared->settler;
    const uint64_t end = shared->group.end;
    const uint64_t step = MAX(divide_up(length_of(shared->group), MAX_PIECES), MIN_PIECE);
    unsigned count = 0;
    for (uint64_t start = shared->group.start; start < end; start = shared->pieces[count++].end) {
        const uint64_t last = MIN(start + step, end) - 1, word = self->words[last];
        const uint64_t low = bisect(self->words, start, last, word, true);
        const uint64_t high = bisect(self->words, last + 1, end, word, false);
        shared->pieces[count] =
            (struct tie_piece){start, high - low > self->long_length ? low : high, high};
    }
    return count;
}

static void settle_piece(void *context, uint64_t index, unsigned thread) {
    struct shared_group *shared = context;
    const struct tie_piece piece = shared->pieces[index];
    struct settler self = *shared->settler;
    const int64_t before = self.text_left = shared->text_left;
    self.thread = thread;
    settle_alone(&self, part_of(shared->group, piece.start, piece.long_start));
    shared->text_left -= before - self.text_left;
}

/* Its calls nest as those of settle_alone() do. */
static void settle_together(struct settler *self, struct tie_group group) {
    while (length_of(group)) {
        struct shared_group shared = {
            .settler = self, .group = group, .text_left = self->text_left};
        const unsigned count = cut_pieces(&shared);
        pool_for(self->engine->pool, sort_threads(self->sort), count, settle_piece, &shared);
        self->text_left = shared.text_left;
        struct tie_group most = {0};
        for (unsigned i = 0; i < count; i++) {
            struct tie_group run =
                part_of(group, shared.pieces[i].long_start, shared.pieces[i].end);
            if (!length_of(run) || !go_on(self, &run)) continue;
            sort_together(self, run);
            if (length_of(run) > length_of(group) / 2) most = run;
            else settle_together(self, run);
        }
        group = most;
    }
}

void parallel_settle_ties(const struct engine *engine, const struct hash_pass *pass,
                          const struct sort *sort) {
    struct settler self = {.engine = engine,
                           .pass = pass,
                           .sort = sort,
                           .words = (uint64_t *)sort->keys[sort->current],
                           .firsts = sort->order[sort->current],
                           .long_length = MAX(sort->length / (MAX_PIECES / 2), MIN_LONG_GROUP)};
    for (struct key_place place = {0}; is_in_key(&self, place); place.column++) {
        const struct texts *texts = texts_in_column(&pass->keys, place.column);
        if (texts) self.text_left += (int64_t)texts->size;
    }
    struct tie_group all = {.end = sort->length, .has_prefixes = !pass->keys.columns};
    if (all.has_prefixes) all.place = place_after_prefix(pass);
    else sort_together(&self, all);
    settle_together(&self, all);
}
