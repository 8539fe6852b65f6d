/* Mixed jobs whose answers are known. Each gives the status of its calls, which is the test's to
 * judge, and fails the test if it succeeds with a wrong answer. */
#pragma once

#include "tests/client/scene.h"
#include "tests/support/random.h"

#define STEPS_NAME "steps"

enum home { IN_HOST, IN_SHARED, IN_RESIDENT, IN_NAMED, HOMES };

enum chore {
    CHORE_COUNT,
    CHORE_FIND,
    CHORE_EQUAL,
    CHORE_RUNS,
    CHORE_UNIQUE,
    CHORE_SELECT,
    CHORE_DISTINCT,
    CHORE_ROWS,
    CHORES
};

/* A client with the same steps in every kind of array. */
struct kit {
    uniqd_client *client;
    uniqd_array steps[HOMES];
    uniqd_array outputs[IN_SHARED + 1];
    uniqd_named *named;
    uint64_t length;
};

/* A kit with its host arrays only. The length is a multiple of STEP. */
struct kit kit_new(uint64_t length);
/* Gets whatever the kit lacks; after a failure it may be called again. The daemon must have at
 * least as many steps under STEPS_NAME. */
uniqd_status kit_fill(struct kit *kit, const char *address);
struct kit kit_open(const char *address, uint64_t length);
void kit_close(struct kit *kit);

/* Stores STEPS_NAME over a connection of its own. */
void store_steps(const struct test_daemon *daemon, uint64_t length);

struct order {
    enum chore chore;
    enum home home;
    uniqd_place on;
    uint64_t first, runs; /* the part of the steps */
    bool is_submitted;
};

struct order whole_order(const struct kit *kit, enum chore chore, enum home home, uniqd_place on);
/* Mostly short. */
struct order random_order(const struct kit *kit, uniqd_place on, struct rng *rng);

/* A resident array that is found to be gone is left for kit_fill() to upload again. */
uniqd_status do_chore(struct kit *kit, struct order order);
/* Every chore on every kind of array, up to the first that fails. */
uniqd_status do_all_chores(struct kit *kit, uniqd_place on);

/* Version v of a name has that many elements, of which element i is v + i. */
uniqd_status put_version(uniqd_client *client, const char *name, int32_t version, uint64_t length);
/* Fails the test unless what is stored is all of one version. */
uniqd_status get_version(uniqd_client *client, const char *name, int32_t *version);

/* Fails the test unless the status is UNIQD_OK or in the set, and then comes with a message. */
#define MAY_BE(tag) (1U << UNIQD_E_##tag)
#define ALLOW(call, set) allow_status(call, set, #call)
bool allow_status(uniqd_status status, unsigned set, const char *call);
