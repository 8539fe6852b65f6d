#include "client/cli/table/scouts.h"

#include <pthread.h>
#include <sched.h>

#include "proto/util/base.h"

enum { STRETCH_BYTES = 2 << 20, MOST_SCOUTS = 15 };

struct scout {
    struct walk walk; /* its lines count from 0 */
    const struct walk *leader;
    const char *start, *stop;
    pthread_t thread;
    bool is_out, succeeded;
};

static unsigned scouts_for(const struct place *text) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 0;
    return (unsigned)MIN(MIN(CPU_COUNT(&cores) - 1, MOST_SCOUTS),
                         (text->end - text->at) / STRETCH_BYTES);
}

static const char *stretch_end(const char *start, const char *end) {
    struct place place = {start + MIN(end - start, STRETCH_BYTES), end, 0};
    place_take_line(&place);
    return place.at;
}

static uniqd_status explore(struct scout *scout) {
    struct walk *walk = &scout->walk;
    const struct outline *outline = &walk->table->outline;
    walk->pending = (struct pending){0};
    walk->lines.next = (struct place){scout->start, outline->data.end, 0};
    for (unsigned i = 0; i < walk->count; i++) {
        const struct filling *model = &scout->leader->fillings[i];
        struct filling *filling = &walk->fillings[i];
        filling->index = model->index;
        filling->asked = model->asked;
        filling->is_done = model->is_done;
        /* A row has a byte for each cell at least, so a stretch never reaches a file. */
        filling->elements.budget = sizeof(uint64_t) * (STRETCH_BYTES / outline->cells) + SPILL_STEP;
        if (!filling->is_done) TRY(filling_restart(filling, model->plan, NULL));
    }
    return walk_to(walk, scout->stop, NULL);
}

static void *run_scout(void *context) {
    struct scout *scout = context;
    scout->succeeded = explore(scout) == UNIQD_OK;
    return NULL;
}

static uniqd_status follow(struct walk *walk, struct scout *scout, uniqd_error *err) {
    const struct walk *ahead = &scout->walk;
    const bool depends_on_neighbours = walk->pending.empty_rows || walk->pending.last_totals_line ||
                                       ahead->pending.empty_rows || ahead->pending.last_totals_line;
    if (!scout->succeeded || walk->lines.next.at != scout->start || depends_on_neighbours)
        return walk_to(walk, scout->stop, err);
    for (unsigned i = 0; i < walk->count; i++)
        if (!walk->fillings[i].is_done)
            TRY(filling_append(&walk->fillings[i], &ahead->fillings[i], walk->lines.next.line,
                               err));
    walk->pending.rows_of_totals += ahead->pending.rows_of_totals;
    walk->lines.next.at = ahead->lines.next.at;
    walk->lines.next.line += ahead->lines.next.line;
    return UNIQD_OK;
}

static uniqd_status walk_round(struct walk *walk, struct scout *scouts, unsigned count,
                               uniqd_error *err) {
    const char *end = walk->lines.next.end, *own_stop = stretch_end(walk->lines.next.at, end);
    for (unsigned i = 0; i < count; i++) {
        struct scout *scout = &scouts[i];
        scout->start = i ? scouts[i - 1].stop : own_stop;
        scout->stop = stretch_end(scout->start, end);
        scout->succeeded = false;
        scout->is_out =
            scout->start < end && pthread_create(&scout->thread, NULL, run_scout, scout) == 0;
    }
    uniqd_status status = walk_to(walk, own_stop, err);
    for (unsigned i = 0; i < count; i++) {
        if (scouts[i].is_out) pthread_join(scouts[i].thread, NULL);
        if (status == UNIQD_OK) status = follow(walk, &scouts[i], err);
    }
    return status;
}

uniqd_status walk_with_scouts(struct walk *walk, uniqd_error *err) {
    struct scout scouts[MOST_SCOUTS];
    const unsigned wanted = scouts_for(&walk->lines.next);
    unsigned count = 0;
    uniqd_status status = UNIQD_OK;
    for (; status == UNIQD_OK && count < wanted; count++) {
        scouts[count].leader = walk;
        status = walk_open(&scouts[count].walk, walk->table, walk->count, err);
    }
    while (status == UNIQD_OK && walk->lines.next.at < walk->lines.next.end)
        status = walk_round(walk, scouts, count, err);
    for (unsigned i = 0; i < count; i++) walk_close(&scouts[i].walk);
    return status;
}
