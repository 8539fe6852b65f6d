/* What the tests of named arrays and of the admin calls share. */
#pragma once

#include "tests/client/fixture.h"

/* So many steps take several chunks on every transport. */
enum { CHUNKS = 2 * LARGE };

void put_steps(uniqd_client *client, const char *name, uint64_t length,
               uniqd_visibility visibility);
uniqd_named *look_up(uniqd_client *client, const char *name);
/* Fetches it, and requires element i to be i / step. */
void expect_stored_steps(uniqd_client *client, const char *name, uint64_t length, uint64_t step);

/* TEST_OTHER_UID, on a daemon that listens on tcp://. */
uniqd_client *connect_other_user(const struct client_fixture *fixture);
