/* Several arrays under their names: an archive, a checkpoint, a table, or a name in the daemon. */
#pragma once

#include "client/files/arrays/array.h"

/* A projection hint: which members a command will read, so that a format can skip the rest. */
enum projection { PROJECT_SOME, PROJECT_ALL, PROJECT_HEADERS };

struct container;

/* Messages leave the file's name to the caller. */
struct container_format {
    const char *noun; /* for a member */
    bool is_table; /* its members are columns, whose types are guesses and whose names may repeat */
    /* Fills arrays that have only a name. UNIQD_E_UNAVAILABLE is for a type that is unclear or of
     * unknown size, which leaves the other members usable. */
    uniqd_status (*load)(struct container *container, unsigned index, struct array *out,
                         uniqd_error *err);
    /* NULL if members go by their names alone. */
    uniqd_status (*find)(const struct container *container, const char *name, unsigned *index,
                         uniqd_error *err);
    void (*close)(void *state);
};

/* It must outlive its members' arrays. */
struct container {
    const struct container_format *format; /* NULL if there is no container */
    void *state;
    struct short_text name;
    enum projection projection;
    unsigned count;
    char **names;
    unsigned *by_name; /* from container_sort() */
};

/* Gives it a format, and that format's zeroed state. */
uniqd_status container_begin(struct container *container, const struct container_format *format,
                             size_t state_bytes, uniqd_error *err);
/* Adds a member, named by a copy of that many bytes. */
uniqd_status container_add(struct container *container, const char *name, size_t bytes,
                           uniqd_error *err);

/* The caller ends *out with array_release(), also after a failure. */
uniqd_status container_load(struct container *container, unsigned index, struct array *out,
                            uniqd_error *err);
/* Into an array that has only a name, by array_zip() if apart, and else by array_join(). */
uniqd_status container_load_records(struct container *container, const unsigned *indices,
                                    unsigned count, bool apart, struct array *out,
                                    uniqd_error *err);
/* MEMBER, M1,M2 as records, or MEMBER:FIELD. NULL stands for an only member. */
uniqd_status container_pick(struct container *container, const char *selector, struct array *out,
                            uniqd_error *err);

/* Takes the first that fits of some prefixes, between commas, off each name; they may be NULL.
 * Then refuses a name that two members have, unless names may repeat. */
uniqd_status container_sort(struct container *container, const char *prefixes, bool may_repeat,
                            uniqd_error *err);
/* Both are for sorted ones. Members of one name pair in their order. */
bool container_has(const struct container *container, const char *name);
bool container_pair(const struct container *container, unsigned index,
                    const struct container *other, unsigned *other_index);

/* Accepts a zeroed container. */
void container_close(struct container *container);
