#include "client/files/formats/container.h"

#include <stdlib.h>

#include "client/files/arrays/arrange.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { MAX_MEMBERS = 1 << 20 };

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for its members");
}

uniqd_status container_begin(struct container *container, const struct container_format *format,
                             size_t state_bytes, uniqd_error *err) {
    container->state = calloc(1, state_bytes);
    if (!container->state) return no_memory(err);
    container->format = format;
    return UNIQD_OK;
}

uniqd_status container_add(struct container *container, const char *name, size_t bytes,
                           uniqd_error *err) {
    const unsigned count = container->count;
    if (count == MAX_MEMBERS)
        return error_set(err, UNIQD_E_LIMIT, "it has more than %s",
                         text_counted(MAX_MEMBERS, container->format->noun).text);
    if (!(count & (count - 1))) { /* the capacity doubles at each power of two */
        char **grown = reallocarray(container->names, MAX(2 * count, 1), sizeof *grown);
        if (!grown) return no_memory(err);
        container->names = grown;
    }
    container->names[count] = strndup(name, bytes);
    if (!container->names[count]) return no_memory(err);
    container->count++;
    return UNIQD_OK;
}

static struct short_text name_of_part(const struct container *container, const char *selector) {
    char name[2 * sizeof(struct short_text)];
    snprintf(name, sizeof name, "%s%s%s", container->name.text, *selector ? ":" : "",
             text_shortened(selector).text);
    return text_shortened(name);
}

uniqd_status container_load(struct container *container, unsigned index, struct array *out,
                            uniqd_error *err) {
    *out = (struct array){.name = name_of_part(container, container->names[index])};
    return prefix_error(out->name.text, container->format->load(container, index, out, err), err);
}

static uniqd_status find_by_name(const struct container *container, const char *name,
                                 unsigned *index, uniqd_error *err) {
    const char *noun = container->format->noun;
    unsigned found = 0;
    for (unsigned i = 0; i < container->count; i++) {
        if (strcmp(container->names[i], name) != 0) continue;
        *index = i;
        found++;
    }
    if (found == 1) return UNIQD_OK;

    if (found)
        return error_set(err, UNIQD_E_INVALID, "it has %s named '%s'",
                         text_counted(found, noun).text, text_shortened(name).text);
    struct suggestion suggestion = {.typed = name};
    for (unsigned i = 0; i < container->count; i++)
        suggestion_consider(&suggestion, container->names[i]);
    return suggestion_refuse(&suggestion, noun, container->count, err);
}

static uniqd_status find(const struct container *container, const char *name, size_t bytes,
                         unsigned *index, uniqd_error *err) {
    *index = 0;
    char *copy = strndup(name, bytes);
    if (!copy) return no_memory(err);
    const uniqd_status status = (container->format->find ? container->format->find : find_by_name)(
        container, copy, index, err);
    free(copy);
    return prefix_error(container->name.text, status, err);
}

static uniqd_status find_all(const struct container *container, const char *names,
                             unsigned *indices, unsigned count, uniqd_error *err) {
    for (unsigned i = 0; i < count; i++, names += strcspn(names, ",") + 1) {
        TRY(find(container, names, strcspn(names, ","), &indices[i], err));
        for (unsigned earlier = 0; earlier < i; earlier++)
            if (indices[earlier] == indices[i])
                return error_set(err, UNIQD_E_INVALID, "the %s '%s' is named twice",
                                 container->format->noun,
                                 text_shortened(container->names[indices[i]]).text);
    }
    return UNIQD_OK;
}

static uniqd_status load_field(struct container *container, unsigned index, struct array *out,
                               uniqd_error *err) {
    TRY(container_load(container, index, out, err));
    struct field *field = out->layout.fields;
    if (!out->layout.is_record)
        snprintf(field->name, sizeof field->name, "%s", container->names[index]);
    return UNIQD_OK;
}

uniqd_status container_load_records(struct container *container, const unsigned *indices,
                                    unsigned count, bool apart, struct array *out,
                                    uniqd_error *err) {
    struct array *parts = calloc(count, sizeof *parts);
    if (!parts) return no_memory(err);
    uniqd_status status = UNIQD_OK;
    for (unsigned i = 0; i < count && status == UNIQD_OK; i++)
        status = load_field(container, indices[i], &parts[i], err);
    if (status == UNIQD_OK) status = (apart ? array_zip : array_join)(parts, count, out, err);
    for (unsigned i = 0; i < count; i++) array_release(&parts[i]);
    free(parts);
    return status;
}

static uniqd_status load_records(struct container *container, const char *names, struct array *out,
                                 uniqd_error *err) {
    unsigned count = 1;
    for (const char *at = names; *at; at++) count += *at == ',';
    if (count > UNIQD_MAX_FIELDS)
        return error_set(err, UNIQD_E_LIMIT, "a record has at most %d fields", UNIQD_MAX_FIELDS);
    unsigned indices[UNIQD_MAX_FIELDS];
    TRY(find_all(container, names, indices, count, err));
    out->name = name_of_part(container, names);
    out->layout.is_listed = true;
    container->projection = PROJECT_SOME;
    return container_load_records(container, indices, count, container->format->is_table, out, err);
}

static uniqd_status load_only(struct container *container, struct array *out, uniqd_error *err) {
    if (container->count == 1) return container_load(container, 0, out, err);
    const struct short_text count = text_counted(container->count, container->format->noun);
    if (!container->count)
        return error_set(err, UNIQD_E_INVALID, "%s has %s", container->name.text, count.text);
    return error_set(
        err, UNIQD_E_INVALID, "%s has %s; name one, as in %s ('uniqctl info' lists them)",
        container->name.text, count.text, name_of_part(container, container->names[0]).text);
}

uniqd_status container_pick(struct container *container, const char *selector, struct array *out,
                            uniqd_error *err) {
    if (!selector) return load_only(container, out, err);
    unsigned index;
    const uniqd_status whole = find(container, selector, strlen(selector), &index, err);
    if (whole == UNIQD_OK) return container_load(container, index, out, err);
    const char *colon = strrchr(selector, ':');
    if (!colon || find(container, selector, (size_t)(colon - selector), &index, NULL) != UNIQD_OK)
        return strchr(selector, ',') ? load_records(container, selector, out, err) : whole;
    TRY(container_load(container, index, out, err));
    out->name = name_of_part(container, selector);
    return prefix_error(out->name.text, array_pick(out, colon + 1, err), err);
}

static void strip(char *name, const char *prefixes) {
    for (const char *next = prefixes;; next++) {
        const size_t length = strcspn(next, ",");
        if (length && strncmp(name, next, length) == 0) {
            memmove(name, name + length, strlen(name + length) + 1);
            return;
        }
        next += length;
        if (!*next) return;
    }
}

static int by_name(const void *left, const void *right, void *context) {
    char *const *names = context;
    const unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    const int order = strcmp(names[a], names[b]);
    return order ? order : (a > b) - (a < b);
}

uniqd_status container_sort(struct container *container, const char *prefixes, bool may_repeat,
                            uniqd_error *err) {
    free(container->by_name);
    unsigned *order = container->by_name = calloc(container->count + 1, sizeof *order);
    if (!order) return no_memory(err);
    for (unsigned i = 0; i < container->count; i++) {
        if (prefixes) strip(container->names[i], prefixes);
        order[i] = i;
    }
    qsort_r(order, container->count, sizeof *order, by_name, container->names);
    for (unsigned i = 1; i < container->count && !may_repeat; i++)
        if (strcmp(container->names[order[i - 1]], container->names[order[i]]) == 0)
            return error_set(err, UNIQD_E_INVALID, "%s has two %ss named '%s'%s",
                             container->name.text, container->format->noun,
                             text_shortened(container->names[order[i]]).text,
                             prefixes ? " once the prefix is stripped" : "");
    return UNIQD_OK;
}

/* How many members come before one with that name and index. */
static unsigned rank_of(const struct container *container, const char *name, unsigned index) {
    unsigned low = 0;
    for (unsigned high = container->count; low < high;) {
        const unsigned middle = (low + high) / 2, other = container->by_name[middle];
        const int order = strcmp(container->names[other], name);
        if (order < 0 || (!order && other < index)) low = middle + 1;
        else high = middle;
    }
    return low;
}

static bool has_nth(const struct container *container, const char *name, unsigned nth,
                    unsigned *index) {
    const unsigned rank = rank_of(container, name, 0) + nth;
    if (rank >= container->count) return false;
    *index = container->by_name[rank];
    return strcmp(container->names[*index], name) == 0;
}

bool container_has(const struct container *container, const char *name) {
    return has_nth(container, name, 0, &(unsigned){0});
}

bool container_pair(const struct container *container, unsigned index,
                    const struct container *other, unsigned *other_index) {
    const char *name = container->names[index];
    return has_nth(other, name, rank_of(container, name, index) - rank_of(container, name, 0),
                   other_index);
}

void container_close(struct container *container) {
    if (container->format) container->format->close(container->state);
    while (container->count) free(container->names[--container->count]);
    free(container->names);
    free(container->by_name);
    free(container->state);
    *container = (struct container){0};
}
