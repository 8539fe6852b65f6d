#include "kernels/expr/lower_cache.h"

#include "kernels/expr/program.h"
#include "proto/model/array.h"

enum { ENTRIES = 8, MAX_PROGRAM_BYTES = 768 };

/* A program lies in its entry, so a thread that exits has nothing to free. */
static _Thread_local struct {
    struct lower_key keys[ENTRIES];
    struct predicate predicates[ENTRIES];
    union {
        struct program head;
        char bytes[MAX_PROGRAM_BYTES];
    } programs[ENTRIES];
    unsigned oldest;
} cache;

/* Adds to the description, of which so much is used. False if it has no room. */
static bool describe(struct lower_key *key, size_t *used, const void *bytes, size_t count) {
    if (count > sizeof key->description - *used) return false;
    memcpy(key->description + *used, bytes, count);
    *used += count;
    return true;
}

static bool describe_text(struct lower_key *key, size_t *used, const char *text) {
    return describe(key, used, text ? text : "", (text ? strlen(text) : 0) + 1);
}

static bool describe_record(struct lower_key *key, size_t *used, const uniqd_record *record) {
    bool fits = describe(key, used, &record->size, sizeof record->size);
    for (uint32_t i = 0; fits && i < record->field_count; i++) {
        const uniqd_field *field = &record->fields[i];
        const uint32_t numbers[] = {field->type, field->offset, field->count};
        fits =
            describe(key, used, numbers, sizeof numbers) && describe_text(key, used, field->name);
    }
    return fits;
}

static uint8_t misalignment_of(const uniqd_array *array) {
    return array->record ? ((uintptr_t)array->data + array->offset) % sizeof(uint64_t) : 0;
}

bool lower_key_of(const uniqd_job *job, enum source source, struct lower_key *out) {
    const uniqd_predicate *predicate = &job->predicate;
    const uniqd_array *a = &job->input, *b = source == SOURCE_PAIR ? &job->other : a;
    if (a->type != b->type || a->record != b->record || !array_is_packed(a) ||
        !array_is_packed(b) || array_has_text(a) || predicate->comparison ||
        predicate->parameter_count > CACHED_PARAMETERS)
        return false;
    *out = (struct lower_key){job->rtol,
                              job->atol,
                              .source = (uint8_t)source,
                              .type = (uint8_t)a->type,
                              .equality = (uint8_t)job->equality,
                              .has_text = predicate->text != NULL,
                              .misalignments = {misalignment_of(a), misalignment_of(b)}};
    size_t used = 0;
    if (!describe_text(out, &used, predicate->text)) return false;
    if (a->record && !describe_record(out, &used, a->record)) return false;
    for (unsigned i = 0; i < predicate->parameter_count; i++) {
        out->parameters[i] = predicate->parameters[i].as.u;
        out->kinds[i] = (uint8_t)predicate->parameters[i].kind;
    }
    return true;
}

static const struct program *copy_program(struct program *to, const struct program *from) {
    memcpy(to, from, from->facts.memory_bytes);
    program_link(to);
    return to;
}

bool lower_cache_get(const struct lower_key *key, struct predicate *out) {
    for (unsigned i = 0; i < ENTRIES; i++) {
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): the same bits are wanted
        if (memcmp(&cache.keys[i], key, sizeof *key) != 0) continue;
        const struct program *program = cache.predicates[i].program;
        struct program *copy = program ? malloc(program->facts.memory_bytes) : NULL;
        if (program && !copy) return false;
        *out = cache.predicates[i];
        if (copy) out->program = copy_program(copy, program);
        return true;
    }
    return false;
}

void lower_cache_put(const struct lower_key *key, const struct predicate *predicate) {
    const struct program *program = predicate->program;
    if (program && program->facts.memory_bytes > MAX_PROGRAM_BYTES) return;
    const unsigned i = cache.oldest++ % ENTRIES;
    cache.keys[i] = *key;
    cache.predicates[i] = *predicate;
    if (program) cache.predicates[i].program = copy_program(&cache.programs[i].head, program);
}
