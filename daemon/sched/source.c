#include "daemon/sched/source.h"

#include "daemon/sched/bindings.h"
#include "daemon/sched/placement.h"
#include "proto/util/error.h"

/* The CPU reads less than this before a GPU has answered. */
#define MIN_UNASKED_COPY_BYTES MIB

/* A job asks for copies of only its first so many, or it would evict its own. */
enum { MAX_ASKED_COPIES = 4096 };

/* A copy job moves the bytes once, so it neither uses a cached copy nor makes one. */
static bool may_use_copies(const struct job *job) {
    return job->spec.operation != UNIQD_OP_COPY && job->spec.on != UNIQD_ON_CPU;
}

static struct member_state *state_of(const struct named_source *source) {
    return &source->view.version->members[source->view.member->index];
}

static uniqd_status find_member(struct job *job, struct named_source *source, uniqd_error *err) {
    const uniqd_reference *reference = source->binding->array->named;
    TRY(disk_read_open(&job->reading, source->view.version,
                       connection_viewer(job->request->connection), reference->name, err));
    TRY(store_file_find(source->view.version->file, reference, &source->view.member, err));
    return binding_check_range(source->binding, source->view.member->bytes, "the named array", err);
}

/* Another user's put must not leave this one's array half written. */
static void stop_job(void *owner) {
    struct job *job = owner;
    uniqd_error error;
    job_interrupt(job, SPARE_IN_PLACE, view_explain_revocation(job->user, &error), &error);
}

static uniqd_status open_view(struct job *job, struct binding *binding, struct version *version,
                              const struct store_member *member, uniqd_error *err) {
    if (!job->source_count) job->reading = (struct disk_read){0};
    binding->is_named = true;
    struct named_source *source = &job->sources[job->source_count++];
    *source = (struct named_source){binding,
                                    .view = {version, member, job->user, stop_job, .owner = job}};
    TRY(view_open(&source->view, err));
    return !member && version->file ? find_member(job, source, err) : UNIQD_OK;
}

uniqd_status source_find(struct job *job, struct binding *binding, const struct member_view *view,
                         uniqd_error *err) {
    if (view) return open_view(job, binding, view->version, view->member, err);
    struct version *version;
    TRY(catalog_find(job->context->catalog, connection_viewer(job->request->connection),
                     text_encode(binding->array->named->name), &version, err));
    const uniqd_status status = open_view(job, binding, version, NULL, err);
    version_unref(version);
    return status;
}

void sources_locate(struct job *job) {
    FOR_EACH_SOURCE (source, job) {
        const struct copy *copy =
            source->view.member && may_use_copies(job) ? state_of(source)->copy : NULL;
        if (copy && (!copy->is_loading || job->spec.on == UNIQD_ON_GPU))
            source->binding->location = copy->buffer->location;
    }
}

static char *in_file(const struct named_source *source) {
    return source->view.member->described.array.data;
}

static uniqd_status read_source(struct job *job, struct named_source *source, uniqd_error *err) {
    if (!source->view.member) TRY(find_member(job, source, err));
    const struct copy *copy = state_of(source)->copy;
    const uniqd_array *array = source->binding->array;
    const struct span span = array_span(array);
    /* A load verifies all of it. */
    if ((copy && !copy->is_loading) || span.high == span.low) return UNIQD_OK;
    return disk_read_verify(&job->reading, source->view.version, job->user,
                            in_file(source) + array->offset + span.low,
                            (uint64_t)(span.high - span.low));
}

/* Where the job's arrays are, else the GPU with most to spare. NULL with no GPU. */
static struct device *location_for(const struct job *job) {
    if (job_required_device(job)) return job_required_device(job);
    FOR_EACH_BINDING (binding, job)
        if (binding->location && !binding->is_named) return binding->location;
    FOR_EACH_SOURCE (source, job)
        if (state_of(source)->copy) return state_of(source)->copy->buffer->location;
    return devices_best_gpu(job->context->devices, device_unused);
}

uniqd_status sources_read(struct job *job, uniqd_error *err) {
    for (; job->sources_read < job->source_count; job->sources_read++) {
        const uniqd_status status = read_source(job, &job->sources[job->sources_read], err);
        if (status == UNIQD_E_AGAIN) job->phase = JOB_AWAITS_DISK;
        TRY(status);
    }
    /* A copy may have been loaded since the job was placed. */
    if (job->source_count && !job->sources_bound && may_use_copies(job) &&
        job->spec.on == UNIQD_ON_GPU && !job->scratch.user && location_for(job))
        job_move(job, location_for(job));
    return UNIQD_OK;
}

/* Gives the copy that is still loading, if the job must wait for it. */
static struct copy *take_copy(const struct job *job, struct named_source *source) {
    struct copy *copy = state_of(source)->copy;
    if (!copy || source->copy || !may_use_copies(job) || !job->device->backend->is_gpu) return NULL;
    if (!copy->is_loading) source->copy = copy_use(copy);
    return copy->is_loading && job->spec.on == UNIQD_ON_GPU ? copy : NULL;
}

/* Under auto, only for members that an earlier job has used too. */
static void ask_for_copies(struct job *job) {
    job->has_asked_for_copies = true;
    /* First, so that no load evicts one of them. */
    FOR_EACH_SOURCE (source, job) take_copy(job, source);
    struct device *gpu = job->device->backend->is_gpu ? job->device : location_for(job);
    if (!gpu) return;
    FOR_EACH_IN (source, job->sources, MIN(job->source_count, MAX_ASKED_COPIES)) {
        const struct member_state *state = state_of(source);
        const bool pays = state->was_used && source->view.member->bytes >= MIN_UNASKED_COPY_BYTES;
        if (!state->copy && !source->copy && (pays || job->spec.on == UNIQD_ON_GPU))
            copy_load(gpu, job->user, source->view.version, source->view.member);
    }
}

uniqd_status sources_bind(struct job *job) {
    if (job->source_count && !job->has_asked_for_copies && may_use_copies(job)) ask_for_copies(job);
    for (; job->sources_bound < job->source_count; job->sources_bound++) {
        struct named_source *source = &job->sources[job->sources_bound];
        struct copy *loading = take_copy(job, source);
        if (loading) return job_await_load(job, loading);
        struct binding *binding = source->binding;
        binding->location = source->copy ? source->copy->location : NULL;
        binding->array->data = source->copy ? source->copy->data : in_file(source);
        binding_publish(job, binding);
        state_of(source)->was_used |= may_use_copies(job);
    }
    return UNIQD_OK;
}

void sources_unbind(struct job *job) {
    job->sources_bound = 0;
    FOR_EACH_SOURCE (source, job) {
        source->binding->location = NULL;
        if (source->copy) copy_end_use(source->copy);
        source->copy = NULL;
    }
}

uniqd_status sources_check(struct job *job, uniqd_error *err) {
    const struct version *checked = NULL; /* neighbours are mostly of one file */
    FOR_EACH_SOURCE (source, job) {
        if (source->copy || source->view.version == checked) continue;
        checked = source->view.version;
        TRY(version_check(source->view.version, err));
    }
    return UNIQD_OK;
}
