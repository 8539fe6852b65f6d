/* A daemon with connections from root and from two other real uids. */
#pragma once

#include "tests/daemon/fixture.h"

enum { OWNER = 54331, OTHER_USER = 54332 };

extern struct wire root, owner, other_user;

/* Skips the test unless it is. */
bool is_root(void);

/* Starts the daemon and opens all three, or skips the test and gives false. */
bool open_simulated(struct test_daemon_options options);
/* Opens the owner's and the other user's, for a daemon that runs already. */
void connect_users(void);
void close_all(void);

/* On unix://. */
struct wire open_as(uid_t uid);
