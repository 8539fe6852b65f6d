/* The child process of the newcomer scenario. */
#pragma once

#include <uniqd.h>

/* The newcomer scenario runs this program again, with this option and an address. */
#define NEWCOMER_OPTION "--be-newcomer"
uniqd_status be_newcomer(const char *address, uniqd_error *err);
