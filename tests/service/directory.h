/* The directory server of uniqd-with-directory. */
#pragma once

/* Every user is in these groups, and in those between. */
enum { DIRECTORY_PRIMARY_GID = 70000, DIRECTORY_LAST_GID = 70200 };

/* The variable names a file. While that exists, no user is looked up. */
#define DIRECTORY_STALL_FILE "UNIQD_TEST_DIRECTORY_STALL_FILE"
