#include "client/files/formats/folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "client/files/formats/checkpoint.h"
#include "client/files/formats/foreign.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define MODEL "model.safetensors"
#define INDEX MODEL ".index.json"

struct folder_listing {
    struct dirent **entries;
    int count;
};

/* The first two names that match a pattern, or NULL. Hidden files, such as the ._NAME that macOS
 * leaves beside each file, match none. */
struct matches {
    const char *first, *second;
};

static struct matches matching(const struct folder_listing *listing, const char *pattern) {
    struct matches found = {0};
    for (int i = 0; i < listing->count && !found.second; i++) {
        const char *name = listing->entries[i]->d_name;
        if (fnmatch(pattern, name, FNM_PERIOD) == 0)
            *(found.first ? &found.second : &found.first) = name;
    }
    return found;
}

static uniqd_status refuse_other(const struct folder_listing *listing, uniqd_error *err) {
    static const char *const patterns[] = {
        "pytorch_model*.bin", "*_model.bin", "*.pt", "*.pth", "*.gguf", "*.onnx", "*.np[yz]"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const char *name = matching(listing, patterns[i]).first;
        if (name)
            return error_set(err, UNIQD_E_INVALID,
                             "it is a folder with no .safetensors file; name a file in it, such "
                             "as %s",
                             text_shortened(name).text);
    }
    return error_set(err, UNIQD_E_INVALID, "it is a folder with no " MODEL " or " INDEX);
}

/* The standard names come first, as Mistral's folders hold a second copy under another. */
static uniqd_status choose(const struct folder_listing *listing, const char **name,
                           uniqd_error *err) {
    static const char *const patterns[] = {INDEX, MODEL, "*.safetensors.index*.json",
                                           "*.safetensors"};
    struct matches found = {0};
    for (size_t i = 0; i < COUNT_OF(patterns) && !found.first; i++)
        found = matching(listing, patterns[i]);
    if (!found.first) return refuse_other(listing, err);
    if (fnmatch("*-[0-9]*-of-[0-9]*.safetensors", found.first, 0) == 0)
        return error_set(err, UNIQD_E_INVALID, "it has the shard %s, but no " INDEX,
                         text_shortened(found.first).text);
    if (found.second)
        return error_set(err, UNIQD_E_INVALID, "it has both %s and %s; name the one to read",
                         text_shortened(found.first).text, text_shortened(found.second).text);
    *name = found.first;
    return UNIQD_OK;
}

static uniqd_status open_chosen(const char *folder, const struct folder_listing *listing,
                                const char *name, struct input *input, uniqd_error *err) {
    char path[PATH_MAX];
    struct file_reader reader = {0};
    TRY(reader_open_in(&reader, folder, strlen(folder), name, path, err));
    uniqd_status status = foreign_refuse(&reader, err);
    if (status == UNIQD_OK)
        status = text_ends_with(name, ".json")
                     ? checkpoint_open_index(&reader, input, matching(listing, MODEL).first, err)
                     : checkpoint_open_file(&reader, input, err);
    fclose(reader.file);
    return status;
}

uniqd_status folder_open(const struct file_reader *folder, struct input *input, uniqd_error *err) {
    struct folder_listing listing;
    listing.count = scandir(folder->path, &listing.entries, NULL, versionsort);
    if (listing.count < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot list it");
    const char *name;
    uniqd_status status = choose(&listing, &name, err);
    if (status == UNIQD_OK)
        status = prefix_error(name, open_chosen(folder->path, &listing, name, input, err), err);
    while (listing.count) free(listing.entries[--listing.count]);
    free(listing.entries);
    return status;
}
