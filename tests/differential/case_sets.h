/* The sets of cases that a back end goes through. */
#pragma once

#include "tests/differential/generate.h"
#include "tests/differential/target.h"

/* Every operation and type, at lengths from 0 to around the largest tile. The default rounds
 * reach each edge once. */
void try_short_arrays(struct target *target, struct rng *rng, uint64_t rounds);

/* Lengths around each power of two between these sizes, where chunks, payloads, staging buffers and
 * slices end. */
void try_long_arrays(struct target *target, struct rng *rng, uint64_t from_bytes,
                     uint64_t to_bytes);

/* unique around the length at which a real GPU's blocks begin to take a second tile. */
void try_full_grid(struct target *target, struct rng *rng);

/* Arrays so long that every block resident on a real GPU takes several tiles. */
void try_many_tiles(struct target *target, struct rng *rng);

/* Every operation with any of its outputs, rows and options, around the ends of words, blocks and
 * tiles of flags. */
void try_aux(struct target *target, struct rng *rng);

/* The same, with the widest array around each power of two between these sizes. */
void try_long_aux(struct target *target, struct rng *rng, uint64_t from_bytes, uint64_t to_bytes);

/* Offsets that do not rise from 0 to the length, which must change nothing. */
void try_bad_offsets(struct target *target, struct rng *rng);

/* distinct, with a number of keys around each size at which it may change its method. */
void try_key_ranges(struct target *target, struct rng *rng, uint64_t longest);

/* distinct of wide keys, of every bit pattern, and of as many keys as end a GPU's tiles and merges.
 * No input is longer than `longest`, which is at least 1000. */
void try_hashed_distinct(struct target *target, struct rng *rng, uint64_t longest);

/* The same for isin, and count, find and select with a set, which may have another type. */
void try_sets(struct target *target, struct rng *rng, uint64_t longest);

/* Both, around the length from which a GPU hashes in steps. */
void try_long_hashing(struct target *target, struct rng *rng);

/* bincount of every integer type, with bins around each size at which it changes its method. */
void try_bincount(struct target *target, struct rng *rng, uint64_t longest);

/* distinct of whole rows, wide or ragged, of which there are at most so many. */
void try_whole_rows(struct target *target, struct rng *rng, uint64_t most_rows);

/* Up to so many keys, in several adds to a set that grows. Not for the stream place. */
void try_adds(struct target *target, struct rng *rng, uint64_t longest);

/* A diff's statistics for every pair of types, with numbers from all over their ranges. */
void try_statistics(struct target *target, struct rng *rng);

/* Every pattern of each fp8 type, and every pair of them. */
void try_fp8(struct target *target, struct rng *rng);

/* Complex numbers in every operation, in records, and beside other types. */
void try_complex(struct target *target, struct rng *rng);

/* One job over none to thousands of arrays, of any types, lengths, strides and storage. */
void try_each(struct target *target, struct rng *rng);

/* Every operation, with any of its inputs and outputs as a zip. */
void try_zips(struct target *target, struct rng *rng);

/* Every operation but copy on nullable columns and times, and on text, which cannot be enqueued. */
void try_missing(struct target *target, struct rng *rng);
void try_text(struct target *target, struct rng *rng);

/* Records, strides, mixed types, tolerances and expressions. A GPU compiles a kernel for each such
 * signature, so this takes only one in `sparseness` of them, and fewer with few rounds. */
void try_signatures(struct target *target, struct rng *rng, uint64_t sparseness);

/* What a back end may do in one pass if its arrays are packed and in its own memory: compaction by
 * a program, of records or in rows, and a diff's errors. Each is tried at lengths of up to so many
 * bytes. */
void try_single_passes(struct target *target, struct rng *rng, uint64_t most_bytes);

/* Counts and compactions in rows of one length, of a few MiB, so that rows cross chunks and slices.
 */
void try_long_rows(struct target *target, struct rng *rng);

/* Elements far apart in a GPU's memory, for a job on the CPU, which must fetch them one by one. */
void try_sparse_fetches(struct target *target, struct rng *rng);

/* Inputs on which other libraries have gone wrong, by every transport and in every kind of storage.
 */
void try_regressions(struct target *target);

/* unique by key in place, again and again, while other clients keep the back end busy. */
void try_in_place_under_load(struct target *target);

/* The sets that each back end, in the stream place or not, takes in the same way. */
void add_common_tests(Suite *suite);

/* The other sets in the stream place. */
void add_stream_tests(Suite *suite);

/* Runs the test with that index, in a case that has the back end's name. The tag may be NULL. */
static inline void add_backend_test(Suite *suite, const struct test_backend *backend,
                                    const char *tag, const TTest *test, int index) {
    enum { TIMEOUT_S = 1800 };
    TCase *tcase = test_case(suite, backend->name);
    tcase_set_timeout(tcase, TIMEOUT_S);
    tcase_set_tags(tcase, tag);
    tcase_add_loop_test(tcase, test, index, index + 1);
}

/* Shared by the sets */

enum { DEFAULT_ROUNDS = 16 };

/* $UNIQD_TEST_ROUNDS scales every set; 1 still covers each operation and type. */
static inline uint64_t test_rounds(void) {
    return test_setting("UNIQD_TEST_ROUNDS", DEFAULT_ROUNDS);
}

static inline bool is_real_gpu(const struct target *target) {
    return target->backend->gpus == TEST_REAL_GPUS;
}

/* The other back ends have most of their code in common, so each takes its own part of a sample. */
static inline uint64_t rounds_for(const struct target *target) {
    return divide_up(test_rounds(), is_real_gpu(target) ? 1 : 4);
}

/* Whether to try what a real GPU must compile a kernel for. With so many rounds it always is. */
static inline bool is_sampled(const struct target *target, struct rng *rng, uint64_t rounds) {
    return !is_real_gpu(target) || rng_below(rng, rounds) < test_rounds();
}

/* Runs a case with its arrays in native storage, or else in random storage, and frees it. */
void try_case(struct target *target, struct rng *rng, struct job_case *job_case, bool is_native);
/* Generates the case first. */
void try_spec(struct target *target, struct rng *rng, const struct case_spec *spec, bool is_native);
/* The same with any options, and any of its records as zips. */
void try_zipped(struct target *target, struct rng *rng, struct case_spec spec);

uint64_t length_around(struct rng *rng, uint64_t edge);
/* Around the end of a word, a block or a tile of flags, or next to nothing. */
uint64_t length_at_flag_edge(struct rng *rng);

uniqd_equality any_equality(struct rng *rng);
enum rows_wanted any_rows(struct rng *rng);
