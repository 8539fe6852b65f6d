#include "client/files/arrays/dictionary.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "client/files/util/memory.h"
#include "proto/util/base.h"

enum { FIRST_SLOTS = 64, MAX_TEXTS = 1 << 30 };

struct dictionary_entry {
    uint64_t offset; /* in texts */
    uint32_t bytes;
    uint32_t code; /* the one that it was added under */
};

struct dictionary_slot {
    uint32_t hash;
    uint32_t taken_by; /* a code plus one */
};

struct dictionary {
    unsigned references;
    uint32_t count;
    struct dictionary_entry *entries;
    char *texts; /* each with a NUL */
    uint64_t texts_used, texts_bytes;

    /* While texts are added: a hash table that is at most half full. */
    struct dictionary_slot *slots;
    uint32_t slot_count;
    uint64_t seed;
};

static uniqd_status too_many_texts(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "a column's distinct texts do not fit in memory");
}

static uniqd_status check_budget(uint64_t slot_count, uint64_t texts_used, uniqd_error *err) {
    const uint64_t bytes =
        slot_count * (sizeof(struct dictionary_slot) + sizeof(struct dictionary_entry)) +
        texts_used;
    if (bytes < 64 * MIB) return UNIQD_OK;
    return slot_count / 2 > MAX_TEXTS || bytes > memory_installed() ? too_many_texts(err)
                                                                    : UNIQD_OK;
}

static uniqd_status grow_slots(struct dictionary *dictionary, uniqd_error *err) {
    const uint64_t count = MAX(2 * (uint64_t)dictionary->slot_count, FIRST_SLOTS);
    TRY(check_budget(count, dictionary->texts_bytes, err));
    struct dictionary_entry *entries = realloc(dictionary->entries, count / 2 * sizeof *entries);
    if (entries) dictionary->entries = entries;
    struct dictionary_slot *slots = entries ? calloc(count, sizeof *slots) : NULL;
    if (!slots) return too_many_texts(err);
    for (uint32_t i = 0; i < dictionary->slot_count; i++) {
        const struct dictionary_slot slot = dictionary->slots[i];
        uint64_t at = slot.hash;
        if (!slot.taken_by) continue;
        while (slots[at & (count - 1)].taken_by) at++;
        slots[at & (count - 1)] = slot;
    }
    free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = (uint32_t)count;
    return UNIQD_OK;
}

uniqd_status dictionary_new(struct dictionary **out, uniqd_error *err) {
    struct dictionary *dictionary = calloc(1, sizeof *dictionary);
    if (!dictionary) return too_many_texts(err);
    /* A varying seed defeats hash flooding. */
    *dictionary = (struct dictionary){.references = 1, .seed = now_us() ^ (uintptr_t)dictionary};
    const uniqd_status status = grow_slots(dictionary, err);
    if (status == UNIQD_OK) *out = dictionary;
    else dictionary_free(dictionary);
    return status;
}

static uniqd_status append(struct dictionary *dictionary, struct cell text, uniqd_error *err) {
    const size_t bytes = cell_bytes(text);
    const uint64_t offset = dictionary->texts_used, used = offset + bytes + 1;
    if (!dictionary->texts || used > dictionary->texts_bytes) {
        TRY(check_budget(dictionary->slot_count, 2 * used, err));
        char *texts = realloc(dictionary->texts, 2 * used);
        if (!texts) return too_many_texts(err);
        dictionary->texts = texts;
        dictionary->texts_bytes = 2 * used;
    }
    *(char *)mempcpy(dictionary->texts + offset, text.start, bytes) = '\0';
    dictionary->texts_used = used;
    dictionary->entries[dictionary->count] =
        (struct dictionary_entry){offset, (uint32_t)bytes, dictionary->count};
    dictionary->count++;
    return UNIQD_OK;
}

uniqd_status dictionary_add(struct dictionary *dictionary, struct cell text, uint64_t line,
                            uint32_t *code, uniqd_error *err) {
    if (dictionary->count == dictionary->slot_count / 2) TRY(grow_slots(dictionary, err));
    const size_t bytes = cell_bytes(text);
    const uint32_t hash = (uint32_t)XXH3_64bits_withSeed(text.start, bytes, dictionary->seed);
    for (uint32_t at = hash;; at++) {
        struct dictionary_slot *slot = &dictionary->slots[at & (dictionary->slot_count - 1)];
        if (!slot->taken_by) {
            TRY(cell_check_text(text, line, err));
            TRY(append(dictionary, text, err));
            *slot = (struct dictionary_slot){hash, dictionary->count};
        }
        if (slot->hash != hash) continue;
        *code = slot->taken_by - 1;
        if (dictionary->entries[*code].bytes == bytes &&
            memcmp(dictionary_text(dictionary, *code), text.start, bytes) == 0)
            return UNIQD_OK;
    }
}

static void recode(struct coded_text text, const uint32_t *new_codes) {
    for (uint64_t i = 0; i < text.length; i++) {
        uint32_t code;
        memcpy(&code, text.codes + i * text.stride, sizeof code);
        memcpy(text.codes + i * text.stride, &new_codes[code], sizeof code);
    }
}

uniqd_status dictionary_absorb(struct dictionary *dictionary, const struct dictionary *part,
                               char *codes, uint64_t length, uniqd_error *err) {
    uint32_t *new_codes = calloc(part->count + 1, sizeof *new_codes);
    uniqd_status status = new_codes ? UNIQD_OK : too_many_texts(err);
    for (uint32_t i = 0; status == UNIQD_OK && i < part->count; i++) {
        const char *text = dictionary_text(part, i);
        status = dictionary_add(dictionary, (struct cell){text, text + part->entries[i].bytes}, 0,
                                &new_codes[i], err);
    }
    if (status == UNIQD_OK)
        recode((struct coded_text){NULL, codes, length, sizeof *new_codes}, new_codes);
    free(new_codes);
    return status;
}

static int compare_entries(const void *a, const void *b, void *texts) {
    return strcmp((char *)texts + ((const struct dictionary_entry *)a)->offset,
                  (char *)texts + ((const struct dictionary_entry *)b)->offset);
}

uniqd_status dictionary_sort(struct coded_text text, uniqd_error *err) {
    struct dictionary *dictionary = *text.dictionary;
    free(dictionary->slots);
    dictionary->slots = NULL;
    uint32_t *new_codes = calloc(dictionary->count + 1, sizeof *new_codes);
    if (!new_codes) return too_many_texts(err);
    qsort_r(dictionary->entries, dictionary->count, sizeof(struct dictionary_entry),
            compare_entries, dictionary->texts);
    for (uint32_t i = 0; i < dictionary->count; i++) new_codes[dictionary->entries[i].code] = i;
    recode(text, new_codes);
    free(new_codes);
    return UNIQD_OK;
}

uint32_t dictionary_size(const struct dictionary *dictionary) { return dictionary->count; }

const char *dictionary_text(const struct dictionary *dictionary, uint32_t code) {
    return dictionary->texts + dictionary->entries[code].offset;
}

bool dictionary_find(const struct dictionary *dictionary, const char *text, uint32_t *code) {
    for (uint32_t low = 0, high = dictionary->count; low < high;) {
        *code = low + (high - low) / 2;
        const int order = strcmp(text, dictionary_text(dictionary, *code));
        if (order == 0) return true;
        if (order < 0) high = *code;
        else low = *code + 1;
    }
    *code = dictionary->count;
    return false;
}

/* Appends the texts of both in order, and notes the code that each gets. */
static uniqd_status merge(const struct dictionary *a, const struct dictionary *b,
                          struct dictionary *both, uint32_t *from_a, uint32_t *from_b,
                          uniqd_error *err) {
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count;) {
        const int order = i == a->count   ? 1
                          : j == b->count ? -1
                                          : strcmp(dictionary_text(a, i), dictionary_text(b, j));
        const char *text = order <= 0 ? dictionary_text(a, i) : dictionary_text(b, j);
        if (order <= 0) from_a[i++] = both->count;
        if (order >= 0) from_b[j++] = both->count;
        TRY(append(both, (struct cell){text, text + strlen(text)}, err));
    }
    return UNIQD_OK;
}

static void move_onto(struct coded_text text, const uint32_t *new_codes, struct dictionary *both) {
    recode(text, new_codes);
    dictionary_free(*text.dictionary);
    *text.dictionary = dictionary_share(both);
}

uniqd_status dictionary_unite(struct coded_text a, struct coded_text b, uniqd_error *err) {
    if (*a.dictionary == *b.dictionary) return UNIQD_OK;
    const size_t in_a = (*a.dictionary)->count, most = in_a + (*b.dictionary)->count + 1;
    struct dictionary *both;
    TRY(dictionary_new(&both, err));
    free(both->entries);
    both->entries = calloc(most, sizeof *both->entries);
    uint32_t *new_codes = calloc(most, sizeof *new_codes);
    const uniqd_status status =
        both->entries && new_codes
            ? merge(*a.dictionary, *b.dictionary, both, new_codes, new_codes + in_a, err)
            : too_many_texts(err);
    if (status == UNIQD_OK) {
        move_onto(a, new_codes, both);
        move_onto(b, new_codes + in_a, both);
    }
    free(new_codes);
    dictionary_free(both);
    return status;
}

struct dictionary *dictionary_share(struct dictionary *dictionary) {
    if (dictionary) dictionary->references++;
    return dictionary;
}

void dictionary_free(struct dictionary *dictionary) {
    if (!dictionary || --dictionary->references) return;
    free(dictionary->slots);
    free(dictionary->entries);
    free(dictionary->texts);
    free(dictionary);
}
