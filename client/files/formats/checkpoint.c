#include "client/files/formats/checkpoint.h"

#include <stdlib.h>

#include "client/files/formats/foreign.h"
#include "client/files/formats/safetensors.h"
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
    return error_set(err, UNIQD_E_NOMEM, "no memory for a .safetensors header");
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
    struct file_reader reader = {0};
    TRY(reader_open_in(&reader, index->path, slash ? (size_t)(slash + 1 - index->path) : 0, name,
                       path, err));
    uniqd_status status = foreign_refuse(&reader, err);
    if (status == UNIQD_OK) status = add_shard(container, &reader, err);
    fclose(reader.file);
    return status;
}

/* Fills files with the names of the shards, as its keys, in the order of their first mention. */
static uniqd_status list_shards(json_t *map, json_t *files, uniqd_error *err) {
    const char *tensor;
    json_t *file;
    json_object_foreach(map, tensor, file) {
        const char *name = string_of(file);
        if (!name)
            return error_set(err, UNIQD_E_INVALID, "its weight_map names no file for '%s'",
                             text_shortened(tensor).text);
        if (json_object_set(files, name, file) != 0) return no_memory(err);
    }
    return UNIQD_OK;
}

/* Notes in homes, by their names, that the tensors from first on are in that file. */
static uniqd_status note_homes(const struct container *container, unsigned first, json_t *file,
                               json_t *homes, uniqd_error *err) {
    for (unsigned i = first; i < container->count; i++) {
        const char *earlier = json_string_value(json_object_get(homes, container->names[i]));
        if (earlier)
            return error_set(err, UNIQD_E_INVALID, "it has two tensors named '%s', in %s and %s",
                             text_shortened(container->names[i]).text, text_shortened(earlier).text,
                             text_shortened(json_string_value(file)).text);
        if (json_object_set(homes, container->names[i], file) != 0) return no_memory(err);
    }
    return UNIQD_OK;
}

/* As in transformers, the map only says which files there are, and all their tensors count. One
 * that is missing, or is in two shards, would make a total wrong. */
static uniqd_status add_shards(struct container *container, const struct file_reader *index,
                               json_t *map, json_t *files, json_t *homes, uniqd_error *err) {
    const char *name;
    json_t *file;
    json_object_foreach(files, name, file) {
        const unsigned first = container->count;
        TRY(prefix_error(text_shortened(name).text, open_listed(container, index, name, err), err));
        TRY(note_homes(container, first, file, homes, err));
    }
    json_object_foreach(map, name, file) {
        if (!json_object_get(homes, name))
            return error_set(err, UNIQD_E_INVALID, "%s: it lacks '%s', which the index lists there",
                             text_shortened(json_string_value(file)).text,
                             text_shortened(name).text);
    }
    return UNIQD_OK;
}

uniqd_status checkpoint_open_index(struct file_reader *reader, struct input *input,
                                   const char *rival, uniqd_error *err) {
    input->is_container = true;
    TRY(container_begin(input->container, &format, sizeof(struct checkpoint), err));
    struct checkpoint *checkpoint = input->container->state;
    struct contents contents;
    TRY(reader_contents(reader, &contents, err));
    uniqd_status status = parse_json_object(contents.data, contents.bytes, &checkpoint->index, err);
    memory_release(&contents.memory);
    TRY(prefix_error("it is no index of .safetensors shards", status, err));
    json_t *map = json_object_get(checkpoint->index, "weight_map");
    if (!json_is_object(map) || json_object_get(map, "__metadata__"))
        return error_set(
            err, UNIQD_E_INVALID,
            "it is JSON, but no index of .safetensors shards: it has no valid weight_map");
    json_t *files = json_object(), *homes = json_object();
    status = files && homes ? list_shards(map, files, err) : no_memory(err);
    if (status == UNIQD_OK && rival && !json_object_get(files, rival))
        status = error_set(err, UNIQD_E_INVALID,
                           "it does not list the %s beside it; name the one to read", rival);
    if (status == UNIQD_OK) status = add_shards(input->container, reader, map, files, homes, err);
    json_decref(files);
    json_decref(homes);
    return status;
}
