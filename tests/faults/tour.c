#include "tests/faults/tour.h"

#include "proto/util/error.h"

enum { STEPS = 40000 /* more than a local payload holds */, VERSION_LENGTH = 100 };

struct tour tour_prepare(const struct test_daemon *daemon, enum test_way way, uniqd_place on) {
    store_steps(daemon, STEPS);
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    MUST(put_version(client, "tour", 0, VERSION_LENGTH));
    uniqd_close(client);
    return (struct tour){test_daemon_url(daemon, way), on, .kit = kit_new(STEPS)};
}

static uniqd_status replace_name(struct tour *tour) {
    int32_t version;
    TRY(get_version(tour->kit.client, "tour", &version));
    if (version < tour->stored || version > tour->attempted)
        ck_abort_msg("version %d is stored, not %d to %d", version, tour->stored, tour->attempted);
    const uniqd_status status =
        put_version(tour->kit.client, "tour", tour->attempted + 1, VERSION_LENGTH);
    if (status == UNIQD_OK || status == UNIQD_E_LOST) tour->attempted++;
    if (status == UNIQD_OK) tour->stored = tour->attempted;
    return status;
}

static uniqd_status look_around(uniqd_client *client) {
    uniqd_listing names;
    TRY(uniqd_list(client, &names, &err));
    if (names.count != 2) ck_abort_msg("the listing is wrong");
    uniqd_listing_free(&names);
    uniqd_job_listing jobs;
    TRY(uniqd_list_jobs(client, &jobs, &err));
    uniqd_job_listing_free(&jobs);
    return uniqd_get_report(client, &(uniqd_report){0}, &err);
}

uniqd_status tour_make(struct tour *tour) {
    struct kit *kit = &tour->kit;
    TRY(kit_fill(kit, tour->address));
    for (enum chore chore = 0; chore < CHORES; chore++) {
        struct order order = whole_order(kit, chore, (enum home)(chore % HOMES), tour->on);
        if (tour->on == UNIQD_ON_CALLER) order.home = IN_HOST;
        order.is_submitted = chore % 3 == 1;
        TRY(do_chore(kit, order));
    }
    TRY(replace_name(tour));
    return look_around(kit->client);
}

void tour_recover(struct tour *tour) {
    /* One try may find that the connection has ended, and the next that its arrays did too. */
    if (!ALLOW(tour_make(tour), MAY_BE(LOST) | MAY_BE(HANDLE)) &&
        !ALLOW(tour_make(tour), MAY_BE(HANDLE)))
        ALLOW(tour_make(tour), 0);
    kit_close(&tour->kit);
    tour->kit = kit_new(STEPS);
}

void tour_free(struct tour *tour) { kit_close(&tour->kit); }
