/* A diff's errors and sums for a block. Each tile goes the fastest way that is accurate for it: in
 * f32, in f64, or pair by pair. It is compiled for each instruction set. */
#pragma once

#include <stdlib.h>

#include "kernels/cpu/compact_loops.h"
#include "kernels/cpu/sum_loops.h"

/* Reducing one pair by itself costs as much as filtering this many. */
enum { FILTERED_PER_SINGLE = 8 };
enum { CACHED_RECORDS_BYTES = 128 * KIB };

/* A bit for each of a word's pairs that has a NaN or would raise a maximum; unless `exactly`, also
 * for those that come near one. */
INLINE uint64_t filter_pairs(const struct tile *a, const struct tile *b, size_t start,
                             struct error_stats errors, bool exactly, enum tile_form form) {
    uint64_t word = 0;
    for (uint64_t i = 0; i < WORD_BITS; i++) {
        const struct exact x = exact_in(a, start + i, form), y = exact_in(b, start + i, form);
        const double absolute = distance(x, y), scale = fabs(y.real + y.residue);
        const bool matters = exactly ? !(absolute <= errors.absolute.value) |
                                           (relative_error(absolute, scale) > errors.relative.value)
                                     : !is_well_below(absolute, scale, &errors);
        word |= (uint64_t)matters << i;
    }
    return word;
}

INLINE bool are_many(uint64_t word) { return COUNT_BITS(word) * FILTERED_PER_SINGLE > WORD_BITS; }

/* The pairs of two arrays of numbers, or of one member of two arrays of records. */
struct number_pairs {
    struct strided_numbers a, b;
    uint64_t start; /* within the slice */
    size_t length;
    const uint64_t *mask; /* of those whose errors count; NULL if only the sums are wanted */
    size_t lead;          /* how many pairs ahead to prefetch */
};

INLINE struct number_pairs pairs_from(struct number_pairs pairs, size_t start, size_t length) {
    pairs.a.data += (int64_t)start * pairs.a.stride;
    pairs.b.data += (int64_t)start * pairs.b.stride;
    pairs.start += start;
    pairs.length = MIN(length, pairs.length - start);
    if (pairs.mask) pairs.mask += start / WORD_BITS;
    return pairs;
}

INLINE void raise_maxima(const struct number_pairs *pairs, const struct tile *a,
                         const struct tile *b, unsigned candidates, struct error_stats *out,
                         enum tile_form form) {
    struct error_stats errors = *out; /* in registers */
    for (size_t start = 0; start < pairs->length; start += WORD_BITS) {
        if (!(candidates >> start / group_length(form) & 1)) continue;
        uint64_t word = pairs->mask[start / WORD_BITS];
        if (are_many(word)) word &= filter_pairs(a, b, start, errors, false, form);
        /* Only a division drops the ties for the relative error, as of zeros against anything. */
        if (are_many(word)) word &= filter_pairs(a, b, start, errors, true, form);
        for (; word; word &= word - 1) {
            const size_t i = start + LOWEST_BIT(word);
            errors.nans +=
                add_error(exact_in(a, i, form), exact_in(b, i, form), pairs->start + i, &errors);
        }
    }
    *out = errors;
}

/* Gives false, and adds nothing, if the form is not accurate enough for these pairs. */
INLINE bool add_tile_as(const struct number_pairs *pairs, struct tile *a, struct tile *b,
                        struct error_stats *errors, enum tile_form form) {
    const size_t padded = round_up(pairs->length, group_length(form));
    decode_tile(a, pairs->a, pairs->length, padded, form);
    decode_tile(b, pairs->b, pairs->length, padded, form);
    const struct type_facts *type = type_facts_of(pairs->a.type);
    const struct lookahead next = {pairs->a.data + (int64_t)pairs->lead * pairs->a.stride,
                                   pairs->b.data + (int64_t)pairs->lead * pairs->b.stride,
                                   pairs->a.stride, pairs->b.stride};
    const bool are_integers = type->kind != KIND_FLOAT && type_kind(pairs->b.type) != KIND_FLOAT &&
                              !may_be_missing(pairs->a) && !may_be_missing(pairs->b);
    const struct tile_sums tile = sum_tiles(a, b, padded, errors, are_integers, next, form);
    if (!sums_are_safe(tile.sums, a, b, padded, form_width(form))) return false;

    struct error_sums sums = {.pairs = pairs->length - tile.not_finite,
                              .gaps = tile.sums[GAPS],
                              .gap_squares = tile.sums[GAP_SQUARES],
                              .a_squares = tile.sums[A_SQUARES],
                              .b_squares = tile.sums[B_SQUARES],
                              .products = tile.sums[PRODUCTS]};
    if (sums.pairs && pairs->a.type == pairs->b.type && type->kind == KIND_FLOAT)
        sums.ulps_bound = 1 + (sums.gaps == 0 ? 0 : max_ulps(a->bits, b->bits, padded, type));
    sums_merge(&errors->sums, sums);
    if (pairs->mask && tile.candidates) raise_maxima(pairs, a, b, tile.candidates, errors, form);
    return true;
}

static bool add_tile(const struct number_pairs *pairs, struct error_stats *errors,
                     enum tile_form form) {
    struct tile a, b;
    if (form == AS_F32) return add_tile_as(pairs, &a, &b, errors, AS_F32);
    if (form == AS_F64) return add_tile_as(pairs, &a, &b, errors, AS_F64);
    return add_tile_as(pairs, &a, &b, errors, AS_F64_AND_RESIDUE);
}

static void add_singly(const struct number_pairs *pairs, struct error_stats *out) {
    struct error_stats errors = *out; /* in registers */
    const char *a = pairs->a.data, *b = pairs->b.data;
    for (size_t i = 0; i < pairs->length; i++, a += pairs->a.stride, b += pairs->b.stride) {
        /* Only a record has flags, and its pairs have no mask. */
        if (is_flagged_at(pairs->a, i) || is_flagged_at(pairs->b, i)) continue;
        add_to_sums(a, b, pairs->a.type, pairs->b.type, &errors.sums);
        if (pairs->mask && pairs->mask[i / WORD_BITS] >> i % WORD_BITS & 1)
            errors.nans +=
                add_error_between(a, b, pairs->a.type, pairs->b.type, pairs->start + i, &errors);
    }
    *out = errors;
}

static void add_in_f64(const struct number_pairs *pairs, struct error_stats *errors,
                       enum tile_form form) {
    for (size_t start = 0; start < pairs->length; start += TILE_BYTES / 8) {
        const struct number_pairs tile = pairs_from(*pairs, start, TILE_BYTES / 8);
        if (!add_tile(&tile, errors, form)) add_singly(&tile, errors);
    }
}

/* Whether squares have so far been near the subnormals of f32, which some CPUs are slow with. */
INLINE bool have_been_tiny(const struct error_sums *sums) {
    const double least = 0x1p-100 * (double)sums->pairs;
    return (sums->gap_squares != 0 && sums->gap_squares < least) ||
           (sums->a_squares != 0 && sums->a_squares < least) ||
           (sums->b_squares != 0 && sums->b_squares < least);
}

static void add_pairs(const struct number_pairs *pairs, struct error_stats *errors) {
    if (is_complex_type(pairs->a.type) || is_complex_type(pairs->b.type)) {
        add_singly(pairs, errors);
        return;
    }
    const enum tile_form form = MAX(narrowest_form(*type_facts_of(pairs->a.type)),
                                    narrowest_form(*type_facts_of(pairs->b.type)));
    for (size_t start = 0; start < pairs->length; start += TILE_BYTES / 4) {
        const struct number_pairs tile = pairs_from(*pairs, start, TILE_BYTES / 4);
        if (form != AS_F32 || have_been_tiny(&errors->sums) || !add_tile(&tile, errors, AS_F32))
            add_in_f64(&tile, errors, MAX(form, AS_F64));
    }
}

INLINE struct strided_numbers numbers_of(const void *array, int64_t stride, uint64_t start,
                                         struct member member) {
    return (struct strided_numbers){(const char *)array + (int64_t)start * stride + member.offset,
                                    stride, member.type, (unsigned)type_size(member.type),
                                    member.flag ? flag_of(member).offset - member.offset : 0};
}

/* A precompiled predicate has already asked for the next block, but a program has not. */
INLINE struct number_pairs pairs_of(const struct slice *slice, const struct block *block,
                                    uint32_t member) {
    const struct member_pair of = member_pair_at(slice, member, slice->a_type, slice->b_type);
    return (struct number_pairs){.a = numbers_of(slice->a, slice->a_stride, block->start, of.a),
                                 .b = numbers_of(slice->b, slice->b_stride, block->start, of.b),
                                 .start = block->start,
                                 .length = block->length,
                                 .lead = block->length << !slice->predicate.program};
}

/* The sums go member by member, over as many records as a cache holds. */
static void add_record_errors(const struct slice *slice, const struct block *block,
                              struct error_stats *errors) {
    const size_t bytes = (size_t)(llabs(slice->a_stride) + llabs(slice->b_stride)) + 1;
    const size_t length = (CACHED_RECORDS_BYTES / bytes / MAX_GROUP_LENGTH + 1) * MAX_GROUP_LENGTH;
    for (size_t start = 0; slice->records.has_numbers && start < block->length; start += length)
        for (uint32_t member = 0; member < slice->records.count; member++) {
            struct number_pairs pairs = pairs_from(pairs_of(slice, block, member), start, length);
            pairs.lead = 0;
            if (pairs.a.type != UNIQD_TEXT) add_pairs(&pairs, errors);
        }
    for (size_t start = 0; start < block->length; start += WORD_BITS)
        for (uint64_t word = block->mask[start / WORD_BITS]; word; word &= word - 1)
            add_error_at(slice, block->start + start + LOWEST_BIT(word), UNIQD_RECORD, UNIQD_RECORD,
                         errors);
}

static void add_errors(const struct slice *slice, const struct block *block,
                       struct error_stats *errors) {
    if (has_records(slice->a_type, slice->b_type)) {
        add_record_errors(slice, block, errors);
        return;
    }
    struct number_pairs pairs = pairs_of(slice, block, 0);
    if (block->count) pairs.mask = block->mask;
    add_pairs(&pairs, errors);
}
