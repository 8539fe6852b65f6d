#include "kernels/plan/hashing.h"

#include <errno.h>
#include <pthread.h>
#include <sys/random.h>

#include "kernels/passes/hash_reading.h"
#include "kernels/plan/phases.h"
#include "proto/util/error.h"

/* A table that stays in a cache can afford to be emptier, which shortens every probe. */
static const struct {
    uint64_t slots_per_key, max_slots;
} sparse_tables[] = {{16, 1 << 14}, {4, 1 << 20}, {2, 1 << 22}};

static bool are_alike(const struct key_part *parts, unsigned count) {
    const size_t size = type_size((uniqd_type)parts->type);
    for (unsigned i = 0; i < count; i++)
        if (parts[i].role != PART_WHOLE || parts[i].type != parts->type ||
            parts[i].offset != parts->offset + i * size)
            return false;
    return true;
}

static struct key_part part_of(struct member member, enum part_role role) {
    return (struct key_part){member.offset, (uint8_t)member.type, (uint8_t)role};
}

/* One for each byte of the wider side, and for each flag of the other. */
enum { MAX_KEY_PARTS = UNIQD_MAX_RECORD_BYTES + UNIQD_MAX_FIELDS };

/* Those of the input and of the set line up. A flag comes before its value. */
static unsigned list_parts(const uniqd_job *job, enum role role, struct key_part *out) {
    const uniqd_array *other = job_array(job, role == ROLE_SET ? ROLE_INPUT : ROLE_SET);
    struct member members[UNIQD_MAX_RECORD_BYTES], others[UNIQD_MAX_RECORD_BYTES];
    const unsigned member_count = array_members(job_array(job, role), members);
    unsigned count = 0;
    if (other) array_members(other, others);
    for (unsigned i = 0; i < member_count; i++) {
        const bool is_complex = type_is_complex((uniqd_type)members[i].type);
        if (members[i].flag) out[count++] = part_of(flag_of(members[i]), PART_WHOLE);
        else if (other && others[i].flag) out[count++] = part_of(members[i], PART_ZERO);
        out[count++] = part_of(real_part(members[i]), is_complex ? PART_REAL : PART_WHOLE);
        if (is_complex) out[count++] = part_of(imaginary_part(members[i]), PART_IMAGINARY);
        else if (other && type_is_complex((uniqd_type)others[i].type))
            out[count++] = part_of(members[i], PART_ZERO);
    }
    return count;
}

uniqd_status describe_keys(const struct step_context *ctx, enum role role, struct key_source *out) {
    const uniqd_job *job = ctx->task->job;
    struct key_part parts[MAX_KEY_PARTS];
    parts[0] = (struct key_part){0};
    out->length = job_array(job, role)->length;
    out->mean_length = 1;
    out->part_count = list_parts(job, role, parts);
    out->type = parts->type;
    out->field =
        field_of((struct member){parts->offset, parts->type, 0}, job->equality == UNIQD_BITWISE);
    if (out->parts || are_alike(parts, out->part_count)) return UNIQD_OK;
    return upload_to_scratch(ctx, parts, out->part_count * sizeof *parts, &out->parts);
}

uint64_t parts_bytes(const struct task *task, enum role role) {
    return 3 * sizeof(struct key_part) * task->operands[role].size;
}

static uint32_t capacity_for(uint64_t keys) {
    uint64_t slots = keys + keys / 2 + MIN_SLOTS;
    for (size_t i = 0; i < COUNT_OF(sparse_tables); i++) {
        const uint64_t roomy =
            MIN(sparse_tables[i].slots_per_key * keys, sparse_tables[i].max_slots);
        slots = MAX(slots, roomy);
    }
    return (uint32_t)slots;
}

uint64_t table_bytes(uint64_t key_count) {
    return round_up(capacity_for(key_count) * sizeof(uint32_t), SCRATCH_ALIGNMENT);
}

static uint64_t seeds[2];
static int seeding_errno;

static void draw_seeds(void) {
    if (getrandom(seeds, sizeof seeds, 0) != sizeof seeds) seeding_errno = errno;
}

uniqd_status open_table(const struct step_context *ctx, void *memory, uint64_t key_count,
                        struct hash_pass *pass) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, draw_seeds);
    if (seeding_errno) {
        errno = seeding_errno;
        return error_from_errno(ctx->err, UNIQD_E_SYSTEM, "cannot draw a hash table's seed");
    }
    const uniqd_job *job = ctx->task->job;
    const uint64_t length = MAX(key_count, 1);
    pass->table = (struct hash_table){memory, capacity_for(key_count),
                                      UINT32_MAX >> (31 - HIGHEST_BIT(length)), seeds[0], seeds[1]};
    pass->bitwise = job->equality == UNIQD_BITWISE;
    const bool keeps_keys = job->operation == UNIQD_OP_DISTINCT || job->operation == UNIQD_OP_ADD;
    pass->nans_differ = job->equality == UNIQD_NANS_UNEQUAL || (!job->equality && !keeps_keys);
    return UNIQD_OK;
}

void next_hash_pass(const struct step_context *ctx, struct hash_pass *pass,
                    enum hash_pass_kind kind, uint64_t extent, uint64_t bytes_each,
                    unsigned roles) {
    pass->kind = kind;
    pass->start = ctx->plan->cursor;
    /* An enqueued job has no slices, and may probe for more than a kernel's 32 bits can count. */
    pass->length = MIN(plan_chunk(ctx, extent, bytes_each, roles), MAX_PASS_LENGTH);
}

uniqd_status run_hash_pass(const struct step_context *ctx, const struct hash_pass *pass,
                           uint64_t *total) {
    if (!pass->length) return UNIQD_OK;
    return CALL_BACKEND(ctx, hash_pass, ctx->stream, pass, is_enqueued(ctx) ? NULL : total);
}

uniqd_status run_hash_phase(const struct step_context *ctx, struct hash_pass *pass,
                            enum hash_pass_kind kind, uint64_t extent, uint64_t bytes_each) {
    next_hash_pass(ctx, pass, kind, extent, bytes_each, 0);
    TRY(run_hash_pass(ctx, pass, NULL));
    return plan_progress(ctx->plan, pass->length, extent);
}

uniqd_status insert_keys(const struct step_context *ctx, struct hash_pass *pass) {
    const uint64_t bytes_each =
        2 * (pass->keys.mean_length * pass->keys.elements.size + SCATTERED_BYTES);
    return run_hash_phase(ctx, pass, HASH_INSERT, pass->keys.length, bytes_each);
}

uniqd_status flag_firsts(const struct step_context *ctx, struct hash_pass *pass) {
    return run_hash_phase(ctx, pass, HASH_FLAG, pass->keys.length, 2 * sizeof(uint32_t));
}

uniqd_status list_firsts(const struct step_context *ctx, struct hash_pass *pass, uint64_t listed) {
    const uint64_t extent = listed ? pass->keys.length : 0;
    return run_hash_phase(ctx, pass, HASH_LIST, extent, 2 * sizeof(uint64_t));
}
