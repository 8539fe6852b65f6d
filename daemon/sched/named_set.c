#include "daemon/sched/named_set.h"

#include "kernels/plan/membership.h"

enum { MIN_CACHED_KEYS = 4096 }; /* fewer are hashed sooner than a worker allocates */

/* Not by a digest of the layouts, since other users trust the table that this job fills. */
static bool is_whole_member(const uniqd_array *set, const uniqd_array *member) {
    if (set->length != member->length || set->offset || !array_is_packed(set)) return false;
    return set->type == member->type && element_size(set) == element_size(member) &&
           (!set->record || have_same_fields(set->record, member->record));
}

/* The set is the last array that a job reads. */
static const struct member_view *view_to_cache(const struct job *job) {
    const uniqd_job *spec = &job->spec;
    if (!job->source_count || spec->operation == UNIQD_OP_ADD) return NULL;
    const struct named_source *source = &job->sources[job->source_count - 1];
    const bool serves = source->binding->array == &spec->set &&
                        spec->set.length >= MIN_CACHED_KEYS &&
                        is_whole_member(&spec->set, &source->view.member->described.array) &&
                        kept_table_serves(&job->task, job->device->backend);
    return serves ? &source->view : NULL;
}

uniqd_status named_set_bind(struct job *job) {
    const struct member_view *view = view_to_cache(job);
    if (!view) return UNIQD_OK;
    struct copy **slot =
        &view->version->members[view->member->index].tables[job->device->backend->is_gpu];
    /* The member's copy has moved to another GPU. */
    if (*slot && (*slot)->buffer->location != job->device) copy_evict(*slot);
    if (!*slot && !job->has_asked_for_table)
        table_load(job->device, job->user, view->version, view->member);
    job->has_asked_for_table = true;
    struct copy *table = *slot;
    if (!table) return UNIQD_OK;
    if (table->is_loading) return job_await_load(job, table);

    /* While a job has it, another thread may be writing. */
    struct key_set *set = &table->buffer->set;
    const bool is_unused = table->buffer->references == 1;
    if (is_unused) table->is_filled = set->indexed == set->length;
    if (!is_unused && !table->is_filled) return UNIQD_OK;
    job->table = copy_use(table);
    job->task.set = set;
    return UNIQD_OK;
}

void named_set_unbind(struct job *job) {
    if (job->table) copy_end_use(job->table);
    job->table = NULL;
}
