/* Reading, comparing and ordering texts. C and CUDA. */
#pragma once

#include "kernels/passes/hash_reading.h"

/* Most texts are no longer than this, and are read with no loop and no branch on their length. */
enum { HEAD_BYTES = 16 };

struct text_view {
    const char *data;
    uint64_t length;
    uint64_t head[2]; /* with zeros past its end */
};

HOST_DEVICE uint64_t text_offset(const struct texts *texts, uint64_t edge) {
    return texts->offset_size == 4 ? AT(const uint32_t, texts->offsets + 4 * edge)
                                   : AT(const uint64_t, texts->offsets + 8 * edge);
}

/* One that a shift has taken below 0 counts as negative. */
HOST_DEVICE bool offsets_fall(uint64_t start, uint64_t end) {
    return (int64_t)end < (int64_t)start;
}

/* Lanes that share a text agree on this, and on where it lies, even if a client changes it. */
HOST_DEVICE bool text_is_missing(const struct texts *texts, uint64_t index,
                                 struct key_access access) {
    if (!texts->missing) return false;
    const unsigned is_missing = texts->missing_is_bits ? ~texts->missing[index / 8] >> index % 8 & 1
                                                       : texts->missing[index];
    return FROM_LANE_0(access, is_missing);
}

/* Without its head. */
HOST_DEVICE struct text_view text_span(const struct texts *texts, uint64_t index,
                                       struct key_access access) {
    const uint64_t from = FROM_LANE_0(access, text_offset(texts, index));
    const uint64_t to = FROM_LANE_0(access, text_offset(texts, index + 1));
    const uint64_t start = lesser(from - texts->first, texts->size);
    const struct text_view text = {texts->bytes + start,
                                   lesser(lesser(to - from, texts->longest), texts->size - start),
                                   {0, 0}};
    return text;
}

/* Eight bytes of a text, at any address. */
HOST_DEVICE uint64_t text_word(const char *from) {
#ifdef __CUDA_ARCH__
    const unsigned skipped = (uintptr_t)from % 8;
    const uint64_t low = AT(const uint64_t, from - skipped);
    const uint64_t high = AT(const uint64_t, from - skipped + (skipped ? 8 : 0));
    return low >> 8 * skipped | high << 1 << (63 - 8 * skipped);
#else
    return AT(const uint64_t, from);
#endif
}

#ifndef __CUDA_ARCH__
/* Of which `count` bytes are the text's. All must be readable. */
HOST_DEVICE void load_head(struct text_view *text, const char *from, uint64_t count) {
    static const uint64_t masks[4] = {UINT64_MAX, UINT64_MAX};
    const char *mask = (const char *)masks + HEAD_BYTES - count;
    text->head[0] = text_word(from) & text_word(mask);
    text->head[1] = text_word(from + 8) & text_word(mask + 8);
}
#endif

HOST_DEVICE struct text_view text_at(const struct texts *texts, uint64_t index,
                                     struct key_access access) {
    struct text_view text = text_span(texts, index, access);
    const unsigned count = (unsigned)lesser(text.length, HEAD_BYTES);
#ifdef __CUDA_ARCH__
    /* An aligned word that has one of the text's bytes cannot fault. */
    const unsigned skipped = (uintptr_t)text.data % 8;
    const uint64_t *words = (const uint64_t *)(text.data - skipped);
    const uint64_t a = count ? words[0] : 0, b = skipped + count > 8 ? words[1] : 0,
                   c = skipped + count > 16 ? words[2] : 0;
    text.head[0] = a >> 8 * skipped | b << 1 << (63 - 8 * skipped);
    text.head[1] = b >> 8 * skipped | c << 1 << (63 - 8 * skipped);
    text.head[0] &= count < 8 ? ((uint64_t)1 << 8 * count) - 1 : UINT64_MAX;
    text.head[1] &= count > 8 ? UINT64_MAX >> 8 * (HEAD_BYTES - count) : 0;
#else
    const char *from = text.data;
    char padded[HEAD_BYTES];
    if (__builtin_expect((uint64_t)(from - texts->bytes) + HEAD_BYTES > texts->size, false)) {
        for (unsigned i = 0; i < HEAD_BYTES; i++) padded[i] = (char)(i < count ? from[i] : 0);
        from = padded;
    }
    load_head(&text, from, count);
#endif
    return text;
}

/* A word past the head. The last overlaps the one before. */
HOST_DEVICE uint64_t tail_word(const struct text_view *text, uint64_t at) {
    return text_word(text->data + lesser(at, text->length - 8));
}

/* One lane's share, of two texts of one length. */
HOST_DEVICE bool tails_differ(const struct text_view *a, const struct text_view *b,
                              struct key_access access) {
#ifdef __CUDA_ARCH__
    uint64_t differing = 0;
    UNROLLED_BY_4 for (uint64_t at = HEAD_BYTES + 8 * access.lane; at < a->length;
                       at += 8 * access.lane_count) differing |=
        tail_word(a, at) ^ tail_word(b, at);
    return differing;
#else
    return memcmp(a->data + HEAD_BYTES, b->data + HEAD_BYTES, a->length - HEAD_BYTES) != 0;
#endif
}

HOST_DEVICE bool texts_differ(const struct text_view *a, const struct text_view *b,
                              struct key_access access) {
    bool differs = (a->length ^ b->length) | (a->head[0] ^ b->head[0]) | (a->head[1] ^ b->head[1]);
    if (a->length > HEAD_BYTES && !differs) differs = tails_differ(a, b, access);
    return ANY_LANE(access, differs);
}

/* An item of PASS_COMPARE_TEXTS. */
HOST_DEVICE void compare_pair(const struct pass *pass, uint64_t index, struct key_access access) {
    const struct text_view a = text_at(&pass->texts.a, index, access);
    const struct text_view b = text_at(&pass->texts.b, index, access);
    const bool differs = texts_differ(&a, &b, access);
    if (!access.lane) pass->texts.codes[index] = differs;
}

/* Order. A missing text is last. */

/* A word that is greater if its bytes come later. */
HOST_DEVICE uint64_t in_byte_order(uint64_t word) {
#ifdef __CUDA_ARCH__
    return (uint64_t)__byte_perm((uint32_t)word, 0, 0x0123) << 32 |
           __byte_perm((uint32_t)(word >> 32), 0, 0x0123);
#else
    return __builtin_bswap64(word);
#endif
}

HOST_DEVICE uint64_t text_prefix(const struct texts *texts, uint64_t index) {
    const struct key_access alone = {0, 0, 1, true};
    if (text_is_missing(texts, index, alone)) return UINT64_MAX;
    return in_byte_order(text_at(texts, index, alone).head[0]);
}

/* Of two that are alike, the earlier. */
HOST_DEVICE bool text_precedes(const struct texts *texts, uint32_t a, uint32_t b) {
    const struct key_access alone = {0, 0, 1, true};
    const bool lacks_a = text_is_missing(texts, a, alone),
               lacks_b = text_is_missing(texts, b, alone);
    if (lacks_a || lacks_b) return lacks_b && (!lacks_a || a < b);
    const struct text_view of_a = text_at(texts, a, alone), of_b = text_at(texts, b, alone);
    uint64_t left = of_a.head[0], right = of_b.head[0];
    if (left == right) left = of_a.head[1], right = of_b.head[1];
    const uint64_t length = lesser(of_a.length, of_b.length);
    ROLLED for (uint64_t at = HEAD_BYTES; left == right && at < length; at += 8) {
        left = text_word(of_a.data + lesser(at, length - 8));
        right = text_word(of_b.data + lesser(at, length - 8));
    }
    if (left != right) return in_byte_order(left) < in_byte_order(right);
    return of_a.length != of_b.length ? of_a.length < of_b.length : a < b;
}
