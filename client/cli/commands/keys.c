#include "client/cli/commands/keys.h"

#include "client/cli/commands/run.h"
#include "client/files/arrays/arrange.h"
#include "client/files/arrays/columns.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* The end of the columns, from the first on, that surely fit in a record. Each part counts as whole
 * words, which allows for padding and keeps the number of fields within its limit too. */
static unsigned group_end(const struct array *array, unsigned first) {
    unsigned end = first;
    for (uint64_t bytes = 0; end < array->layout.count; end++) {
        bytes += round_up(array->layout.fields[end].bytes, sizeof(uint64_t)) +
                 (array_column(array, end)->missing.view.type ? sizeof(uint64_t) : 0);
        if (bytes > UNIQD_MAX_RECORD_BYTES && end > first) break;
    }
    return end;
}

/* The codes are the inverse of a distinct on those columns. */
static uniqd_status code_group(struct invocation *call, const uniqd_job *distinct,
                               const struct array *array, unsigned first, unsigned end,
                               struct array_part *codes, uniqd_error *err) {
    struct array group = *array;
    group.layout.fields += first;
    group.layout.count = end - first;
    group.zip = (uniqd_array){0};
    TRY(part_reserve(array->length < INT32_MAX ? UNIQD_I32 : UNIQD_I64, 0, array->length, codes,
                     err));
    TRY(array_describe(&group, err));
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = group.zip, .inverse = codes->view,
                  .equality = distinct->equality,
                  .unsorted = distinct->unsorted || call->args.given[OPTION_COUNT]);
    const uniqd_status status = run_job(call, &job, err);
    uniqd_zip_free(group.zip);
    return status;
}

/* Gives *out a column of codes for each group of columns. */
static uniqd_status fold(struct invocation *call, const uniqd_job *distinct,
                         const struct array *array, struct array *out, uniqd_error *err) {
    *out = (struct array){array->name, .shape = array->shape};
    for (unsigned first = 0, end; first < array->layout.count; first = end) {
        end = group_end(array, first);
        struct array_column codes = {0};
        const uniqd_status status =
            code_group(call, distinct, array, first, end, &codes.values, err);
        if (status != UNIQD_OK) array_column_release(&codes);
        TRY(status);
        const bool is_only = !first && end == array->layout.count;
        out->layout.is_record = !is_only;
        TRY((is_only ? array_from_column : array_add_column)(
            out, (struct field){.type = codes.values.view.type}, &codes, err));
    }
    return UNIQD_OK;
}

static bool needs_keys(const struct array *array, const uniqd_job *distinct) {
    return array->columns && (distinct->whole_rows || group_end(array, 0) < array->layout.count);
}

uniqd_status keys_prepare(struct invocation *call, const uniqd_job *distinct, uniqd_error *err) {
    struct array *array = &call->inputs[INPUT_A];
    TRY(array_decode_strings(array, err));
    if (needs_keys(array, distinct) && !array_lies_in(array, call->args.order))
        TRY(array_arrange(array, call->args.order, err));
    for (; needs_keys(array, distinct); array = &call->keys) {
        struct array folded;
        const uniqd_status status = fold(call, distinct, array, &folded, err);
        folded.order = array->order;
        array_release(&call->keys);
        call->keys = folded;
        TRY(status);
    }
    return UNIQD_OK;
}
