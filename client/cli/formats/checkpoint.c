#include "client/cli/formats/checkpoint.h"

#include <limits.h>
#include <stdlib.h>

#include "client/cli/formats/safetensors.h"
#include "proto/base.h"
#include "proto/error.h"

struct checkpoint {
    json_t *index;
    unsigned count;
    struct shard *shards;
};

static uniqd_status load_tensor(struct container *container, unsigned index, struct array *out,
                                uniqd_error *err) {
    const struct checkpoint *checkpoint = container->state;
    const struct shard *shard = checkpoint->shards;
    for (; index >= shard->count; shard++) index -= shard->count;
    return tensor_load(&shard->tensors[index], out, err);
}

static void close_checkpoint(void *state) {
    struct checkpoint *checkpoint = state;
    while (checkpoint->count) shard_close(&checkpoint->shards[--checkpoint->count]);
    free(checkpoint->shards);
    json_decref(checkpoint->index);
}

static const struct container_format format = {"tensor", .load = load_tensor,
                                               .close = close_checkpoint};

static uniqd_status add_shard(struct container *container, struct opened *opened,
                              uniqd_error *err) {
    struct checkpoint *checkpoint = container->state;
    struct shard *grown = reallocarray(checkpoint->shards, checkpoint->count + 1, sizeof *grown);
    if (!grown) return error_set(err, UNIQD_E_NOMEM, "no memory for its shards");
    checkpoint->shards = grown;
    struct shard *shard = &grown[checkpoint->count++];
    *shard = (struct shard){0};
    TRY(shard_open(opened, shard, err));
    for (unsigned i = 0; i < shard->count; i++)
        TRY(container_add(container, shard->tensors[i].name, SIZE_MAX, err));
    return UNIQD_OK;
}

uniqd_status checkpoint_open_file(struct opened *opened, struct input *input, uniqd_error *err) {
    input->is_container = true;
    TRY(container_begin(input->container, &format, sizeof(struct checkpoint), err));
    return add_shard(input->container, opened, err);
}

static uniqd_status open_beside(struct container *container, const struct opened *index,
                                const char *name, uniqd_error *err) {
    /* An index from elsewhere must not make us read, or put, whatever file it likes. */
    if (strchr(name, '/') || !text_ends_with(name, ".safetensors"))
        return error_set(err, UNIQD_E_INVALID,
                         "a shard must be a .safetensors file beside its index");
    const char *slash = strrchr(index->path, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - index->path) : 0, index->path,
             name);
    struct opened opened = {fopen(path, "rbe"), path, .name = path};
    if (!opened.file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open it");
    uniqd_status status = opened_take(&opened, 1, err);
    if (status == UNIQD_OK) status = add_shard(container, &opened, err);
    fclose(opened.file);
    return status;
}

/* Crosses the newest shard's tensors off the index's map. */
static uniqd_status cross_off(const struct checkpoint *checkpoint, json_t *map, const char *name,
                              uniqd_error *err) {
    const struct shard *shard = &checkpoint->shards[checkpoint->count - 1];
    for (unsigned i = 0; i < shard->count; i++) {
        const char *listed = json_string_value(json_object_get(map, shard->tensors[i].name));
        if (!listed || strcmp(listed, name) != 0)
            return error_set(err, UNIQD_E_INVALID,
                             "it holds '%s', which the index does not list there",
                             text_shortened(shard->tensors[i].name).text);
        json_object_del(map, shard->tensors[i].name);
    }
    return UNIQD_OK;
}

static uniqd_status add_next_shard(struct container *container, const struct opened *index,
                                   json_t *map, uniqd_error *err) {
    void *first = json_object_iter(map);
    const struct phrase tensor = text_shortened(json_object_iter_key(first));
    const char *listed = json_string_value(json_object_iter_value(first));
    char name[NAME_MAX + 1];
    if (!listed || snprintf(name, sizeof name, "%s", listed) > NAME_MAX)
        return error_set(err, UNIQD_E_INVALID, "its weight_map names no file for '%s'",
                         tensor.text);
    uniqd_error cause;
    uniqd_status status = open_beside(container, index, name, &cause);
    const struct checkpoint *checkpoint = container->state;
    if (status == UNIQD_OK && !json_object_get(checkpoint->shards[checkpoint->count - 1].header,
                                               json_object_iter_key(first)))
        status = error_set(&cause, UNIQD_E_INVALID, "it lacks '%s', which the index lists there",
                           tensor.text);
    if (status == UNIQD_OK) status = cross_off(checkpoint, map, name, &cause);
    return status == UNIQD_OK
               ? status
               : error_set(err, status, "%s: %s", text_shortened(name).text, cause.message);
}

uniqd_status checkpoint_open_index(struct opened *opened, struct input *input, uniqd_error *err) {
    input->is_container = true;
    TRY(container_begin(input->container, &format, sizeof(struct checkpoint), err));
    struct checkpoint *checkpoint = input->container->state;
    struct contents contents;
    TRY(opened_contents(opened, &contents, err));
    const uniqd_status status =
        safetensors_parse_json(contents.data, contents.bytes, &checkpoint->index, err);
    memory_release(&contents.memory);
    TRY(status);
    json_t *map = json_object_get(checkpoint->index, "weight_map");
    if (!json_is_object(map) || json_object_get(map, "__metadata__"))
        return error_set(
            err, UNIQD_E_INVALID,
            "it is JSON, but no index of .safetensors shards: it has no valid weight_map");
    while (json_object_size(map)) TRY(add_next_shard(input->container, opened, map, err));
    return UNIQD_OK;
}
