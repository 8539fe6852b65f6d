#include "kernels/whole_zips.h"

#include "proto/util/error.h"

static uint64_t bytes_of(const struct writer *copy) { return MAX(copy->capacity * copy->size, 1); }

uniqd_status whole_zips_open(struct whole_zips *zips, struct task *task, struct backend *backend,
                             bool pads, uniqd_error *err) {
    *zips = (struct whole_zips){.zipped = *task, .packed = *task->job};
    zips->zipped.backend = backend;
    task->job = &zips->packed;
    const struct step_context ctx = {&zips->zipped, .staging = &(struct staging){0}, .err = err};
    FOR_EACH_ROLE_IN (role, task->roles) {
        if (!task->operands[role].is_zip) continue;
        struct writer *copy = &zips->copies[role];
        *copy = task_writer(task, role);
        TRY(CALL_BACKEND(&ctx, reserve, bytes_of(copy), (void **)&copy->data));
        if (!role_is_written(role) || !pads)
            TRY(staging_zip(&ctx, role, 0, copy->capacity, copy->data));
        uniqd_array *array = job_field(&zips->packed, role);
        array->children = NULL;
        array->data = copy->data;
        task->operands[role] = operand_of(array, backend);
    }
    return UNIQD_OK;
}

uniqd_status whole_zips_deliver(const struct whole_zips *zips, uniqd_error *err) {
    const struct step_context ctx = {&zips->zipped, .staging = &(struct staging){0}, .err = err};
    FOR_EACH_ROLE_IN (role, zips->zipped.roles & WRITTEN_ROLES) {
        const struct writer *copy = &zips->copies[role];
        if (copy->data) TRY(staging_unzip(&ctx, role, 0, copy->capacity, copy->data));
    }
    return UNIQD_OK;
}

void whole_zips_close(struct whole_zips *zips, struct task *task) {
    struct backend *backend = zips->zipped.backend;
    for (const struct writer *copy = zips->copies; copy < zips->copies + ROLE_COUNT; copy++)
        if (copy->data) backend->ops->release(backend, copy->data, bytes_of(copy));
    task->job = zips->zipped.job;
}
