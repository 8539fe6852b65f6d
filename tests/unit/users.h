/* A fixture of two users and root, with the default limits and no event loop. */
#pragma once

#include "daemon/quota/quota.h"
#include "tests/support/harness.h"

enum { ALICE_UID = 61001, BOB_UID = 61002 };

extern struct policy policy;
extern struct users users;
extern struct user *alice, *bob, *root;

void users_set_up(void);
/* Fails the test if any charge is left. */
void users_tear_down(void);

void set_limit(const char *name, const char *value);
