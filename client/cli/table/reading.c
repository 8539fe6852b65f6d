/* Passes over a table's rows, until each column that was asked for has its type and elements. */
#include "client/cli/table/scouts.h"
#include "proto/model/names.h"
#include "proto/util/base.h"

/* A late cell can change the decimal mark, and the new mark the type. Nothing changes after it. */
enum { TRIAL_BYTES = 64 << 10, MOST_PASSES = 3 };

static uniqd_status parse_dtype(const char *dtype, struct plan *out, uniqd_error *err) {
    if (!dtype) return UNIQD_OK;
    if (strcmp(dtype, "text") == 0) out->content = CONTENT_TEXT;
    if (strcmp(dtype, "datetime") == 0) out->content = CONTENT_INSTANTS;
    for (uniqd_type type = UNIQD_BOOL; type <= UNIQD_F64; type++) {
        if (type == UNIQD_F16 || type == UNIQD_BF16) continue;
        if (strcmp(dtype, type_name(type)) != 0) continue;
        out->content = CONTENT_NUMBERS;
        out->type = type;
        out->may_round = true;
    }
    if (strcmp(dtype, TABLE_EXACT_F64) == 0) {
        out->content = CONTENT_NUMBERS;
        out->type = UNIQD_F64;
    }
    if (out->content) return UNIQD_OK;
    return error_set(
        err, UNIQD_E_INVALID,
        "a column's --dtype is text, datetime, bool, i8 to i64, u8 to u64, f32 or f64");
}

static uniqd_status return_to_top(struct walk *walk, uniqd_error *err) {
    walk->lines.next = walk->table->outline.data;
    walk->pending = (struct pending){0};
    for (struct filling *each = walk->fillings; each < walk->fillings + walk->count; each++)
        if (!each->is_done)
            TRY(filling_restart(each, evidence_plan(&each->evidence, each->asked), err));
    return UNIQD_OK;
}

/* A trial of the first rows gives the plans, and nearly always one pass then bears them out. */
static uniqd_status fill(struct walk *walk, uniqd_error *err) {
    const struct place *data = &walk->table->outline.data;
    TRY(return_to_top(walk, err));
    TRY(walk_to(walk, data->at + MIN(data->end - data->at, TRIAL_BYTES), err));
    for (unsigned passes = 0; passes < MOST_PASSES; passes++) {
        TRY(return_to_top(walk, err));
        TRY(walk_with_scouts(walk, err));
        TRY(walk_check_footer(walk, err));
        unsigned done = 0;
        for (struct filling *each = walk->fillings; each < walk->fillings + walk->count; each++)
            done += each->is_done = filling_is_settled(each);
        if (done == walk->count) return memory_check_file(walk->table->text.start, err);
    }
    return error_set(err, UNIQD_E_SYSTEM, "it changed while it was being read");
}

static uniqd_status finish(const struct table *table, struct filling *filling, struct column *out,
                           uniqd_error *refusal, uniqd_error *err) {
    uniqd_error cause;
    const uniqd_status status = filling_finish(filling, table->outline.separator, out, &cause);
    filling_release(filling);
    if (status == UNIQD_OK) return UNIQD_OK;
    if (status != UNIQD_E_INVALID || !refusal) return error_set(err, status, "%s", cause.message);
    *refusal = cause;
    return UNIQD_OK;
}

/* With no indices, the first count columns. */
static uniqd_status read_columns(const struct table *table, const unsigned *indices, unsigned count,
                                 const char *dtype, struct column *out, uniqd_error *refusals,
                                 uniqd_error *err) {
    struct plan asked = {.decimal = table->decimal};
    memset(out, 0, count * sizeof *out);
    TRY(parse_dtype(dtype, &asked, err));
    if (!count) return UNIQD_OK;
    struct walk walk;
    uniqd_status status = walk_open(&walk, table, count, err);
    for (unsigned i = 0; i < walk.count; i++)
        walk.fillings[i] = (struct filling){indices ? indices[i] : i, asked,
                                            .elements.budget = SPILL_BUDGET / count};
    if (status == UNIQD_OK) status = fill(&walk, err);
    for (unsigned i = 0; status == UNIQD_OK && i < count; i++)
        status = finish(table, &walk.fillings[i], &out[i], refusals ? &refusals[i] : NULL, err);
    for (unsigned i = 0; status != UNIQD_OK && i < count; i++) column_release(&out[i]);
    walk_close(&walk);
    return status;
}

uniqd_status table_read(const struct table *table, const unsigned *indices, unsigned count,
                        const char *dtype, struct column *out, uniqd_error *err) {
    return read_columns(table, indices, count, dtype, out, NULL, err);
}

uniqd_status table_read_all(const struct table *table, const char *dtype, struct column *out,
                            uniqd_error *refusals, uniqd_error *err) {
    return read_columns(table, NULL, table_width(table), dtype, out, refusals, err);
}
