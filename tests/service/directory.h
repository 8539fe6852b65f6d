/* The directory server of uniqd-with-directory. */
#pragma once

/* Every user is in these groups, and in those between. */
enum { DIRECTORY_PRIMARY_GID = 70000, DIRECTORY_LAST_GID = 70200 };

/* Each variable names a file. While the first exists, no look-up of a user ends, and each logs
 * DIRECTORY_STALLED. One that begins while the second exists finds no such user. */
#define DIRECTORY_STALL_FILE "UNIQD_TEST_DIRECTORY_STALL_FILE"
#define DIRECTORY_REMOVAL_FILE "UNIQD_TEST_DIRECTORY_REMOVAL_FILE"
#define DIRECTORY_STALLED "the directory is stalled"
