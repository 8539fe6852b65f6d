#include "client/cli/formats/checkpoint.h"

#include <limits.h>
#include <stdlib.h>

#include "client/cli/formats/safetensors.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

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

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for its shards");
}

static uniqd_status add_shard(struct container *container, struct file_reader *reader,
                              uniqd_error *err) {
    struct checkpoint *checkpoint = container->state;
    struct shard *grown = reallocarray(checkpoint->shards, checkpoint->count + 1, sizeof *grown);
    if (!grown) return no_memory(err);
    checkpoint->shards = grown;
    struct shard *shard = &grown[checkpoint->count++];
    *shard = (struct shard){0};
    TRY(shard_open(reader, shard, err));
    for (unsigned i = 0; i < shard->count; i++)
        TRY(container_add(container, shard->tensors[i].name, SIZE_MAX, err));
    return UNIQD_OK;
}

uniqd_status checkpoint_open_file(struct file_reader *reader, struct input *input,
                                  uniqd_error *err) {
    input->is_container = true;
    TRY(container_begin(input->container, &format, sizeof(struct checkpoint), err));
    return add_shard(input->container, reader, err);
}

/* An index from elsewhere must not make us read, or put, whatever file it likes. Symbolic links
 * are followed, since the Hugging Face cache is made of them. */
static bool stays_in_folder(const char *name) {
    return *name != '/' && !after_prefix(name, "../") && !strstr(name, "/../");
}

static uniqd_status open_listed(struct container *container, const struct file_reader *index,
                                const char *name, uniqd_error *err) {
    if (!stays_in_folder(name) || !text_ends_with(name, ".safetensors"))
        return error_set(err, UNIQD_E_INVALID,
                         "a shard must be a .safetensors file in its index's folder or below it, "
                         "with no .. in its path");
    const char *slash = strrchr(index->path, '/');
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - index->path) : 0,
                 index->path, name) >= (int)sizeof path)
        return error_set(err, UNIQD_E_LIMIT, "its path is too long");
    struct file_reader reader = {fopen(path, "rbe"), path, .name = path};
    if (!reader.file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open it");
    uniqd_status status = reader_take(&reader, 1, err);
    if (status == UNIQD_OK) status = add_shard(container, &reader, err);
    fclose(reader.file);
    return status;
}

/* As in transformers, the map only says which files there are, and all their tensors count. */
static uniqd_status add_shards(struct container *container, const struct file_reader *index,
                               json_t *map, json_t *seen, uniqd_error *err) {
    const char *tensor;
    json_t *file;
    json_object_foreach(map, tensor, file) {
        const char *name = safetensors_string(file);
        if (!name)
            return error_set(err, UNIQD_E_INVALID, "its weight_map names no file for '%s'",
                             text_shortened(tensor).text);
        if (json_object_get(seen, name)) continue;
        if (json_object_set_new(seen, name, json_true()) != 0) return no_memory(err);
        uniqd_error cause;
        const uniqd_status status = open_listed(container, index, name, &cause);
        if (status != UNIQD_OK)
            return error_set(err, status, "%s: %s", text_shortened(name).text, cause.message);
    }
    return UNIQD_OK;
}

/* A tensor that is missing, or is in two shards, would make a total wrong. */
static uniqd_status check_tensors(struct container *container, json_t *map, uniqd_error *err) {
    TRY(container_sort(container, NULL, err));
    const char *tensor;
    json_t *file;
    json_object_foreach(map, tensor, file) {
        if (!container_has(container, tensor, &(unsigned){0}))
            return error_set(err, UNIQD_E_INVALID, "%s: it lacks '%s', which the index lists there",
                             text_shortened(json_string_value(file)).text,
                             text_shortened(tensor).text);
    }
    return UNIQD_OK;
}

uniqd_status checkpoint_open_index(struct file_reader *reader, struct input *input,
                                   uniqd_error *err) {
    input->is_container = true;
    TRY(container_begin(input->container, &format, sizeof(struct checkpoint), err));
    struct checkpoint *checkpoint = input->container->state;
    struct contents contents;
    TRY(reader_contents(reader, &contents, err));
    uniqd_status status =
        safetensors_parse_json(contents.data, contents.bytes, &checkpoint->index, err);
    memory_release(&contents.memory);
    TRY(status);
    json_t *map = json_object_get(checkpoint->index, "weight_map");
    if (!json_is_object(map) || json_object_get(map, "__metadata__"))
        return error_set(
            err, UNIQD_E_INVALID,
            "it is JSON, but no index of .safetensors shards: it has no valid weight_map");
    json_t *seen = json_object();
    status = seen ? add_shards(input->container, reader, map, seen, err) : no_memory(err);
    json_decref(seen);
    return status == UNIQD_OK ? check_tensors(input->container, map, err) : status;
}
