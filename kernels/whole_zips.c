#include "kernels/whole_zips.h"

#include "proto/util/error.h"

static uint64_t bytes_of(const struct writer *copy) { return MAX(copy->capacity * copy->size, 1); }

/* A search for an index expects a hit, and in chunks it packs nothing far past that. */
static bool is_long_search(const struct task *task) {
    return task->sink == SINK_FIRST && !operation_of(task->job)->omits_index &&
           task->length > STAGING_BYTES / task->operands[ROLE_INPUT].size;
}

/* A copy packs and unpacks by itself, with no wait. */
bool suits_whole_zips(const struct task *task, const struct backend *backend) {
    if (!task->length || task->job->operation == UNIQD_OP_COPY || is_long_search(task))
        return false;
    FOR_EACH_LEAF (leaf, task->job, task->roles) {
        if (leaf.index == NO_PARENT) continue;
        const uniqd_field *field = &job_array(task->job, leaf.role)->record->fields[leaf.index];
        if (field->type == UNIQD_TEXT || task_child(task, leaf.role, leaf.index).gpu != backend)
            return false;
    }
    return true;
}

static uniqd_status copy_zips(struct whole_zips *zips, struct task *task, bool keeps_outputs,
                              uniqd_error *err) {
    const struct step_context ctx = {&zips->zipped, .staging = &(struct staging){0}, .err = err};
    FOR_EACH_ROLE_IN (role, task->roles) {
        if (!task->operands[role].is_zip) continue;
        uniqd_array *array = job_field(&zips->packed, role);
        /* Only padding is written past the input's length. */
        if (role_is_written(role) && !is_enqueued(&ctx))
            array->length = MIN(array->length, task->job->input.length);
        struct writer *copy = &zips->copies[role];
        *copy = task_writer(task, role);
        TRY(CALL_BACKEND(&ctx, reserve, bytes_of(copy), (void **)&copy->data));
        if (!role_is_written(role) || keeps_outputs)
            TRY(staging_zip(&ctx, role, 0, copy->capacity, copy->data));
        array->children = NULL;
        array->data = copy->data;
        task->operands[role] = operand_of(array, zips->zipped.backend);
    }
    return UNIQD_OK;
}

uniqd_status whole_zips_open(struct whole_zips *zips, struct task *task, struct backend *backend,
                             bool keeps_outputs, uniqd_error *err) {
    *zips = (struct whole_zips){.zipped = *task, .packed = *task->job};
    zips->zipped.backend = backend;
    task->job = &zips->packed;
    const uniqd_status status = copy_zips(zips, task, keeps_outputs, err);
    if (status != UNIQD_OK) whole_zips_close(zips, task);
    return status;
}

uniqd_status whole_zips_deliver(const struct whole_zips *zips, const uniqd_result *result,
                                uniqd_error *err) {
    const struct step_context ctx = {&zips->zipped, .staging = &(struct staging){0}, .err = err};
    FOR_EACH_ROLE_IN (role, zips->zipped.roles & WRITTEN_ROLES) {
        const struct writer *copy = &zips->copies[role];
        const uint64_t length = result ? job_written(&zips->packed, result, role) : copy->capacity;
        if (copy->data) TRY(staging_unzip(&ctx, role, 0, length, copy->data));
    }
    return UNIQD_OK;
}

void whole_zips_close(struct whole_zips *zips, struct task *task) {
    struct backend *backend = zips->zipped.backend;
    for (const struct writer *copy = zips->copies; copy < zips->copies + ROLE_COUNT; copy++)
        if (copy->data) backend->ops->release(backend, copy->data, bytes_of(copy));
    task->job = zips->zipped.job;
    memcpy(task->operands, zips->zipped.operands, sizeof task->operands);
}
