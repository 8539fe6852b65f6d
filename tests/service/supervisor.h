/* Plays systemd for the running test's daemon: its notify socket and its settings. */
#pragma once

#include "tests/daemon/fixture.h"

/* Prepares the daemon with this configuration file, without starting it. */
void supervise(const char *config, struct test_daemon_options options);
/* Starts it, waits for READY=1, and gives that message. */
const char *launch(void);
#define START_SUPERVISED(config, ...)                                                              \
    (supervise(config, (struct test_daemon_options){__VA_ARGS__}), launch())

/* The next notification, or NULL if none comes for that long. It lasts until the next call. */
const char *next_notice(int timeout_ms);
/* Skips to the next one with these words. */
const char *await_notice(const char *words);

/* Replaces the file, sends SIGHUP, and gives the message that ends the reload. */
const char *reload(const char *config);
void write_tokens(const char *text);
/* Starts a reload that never gets to read its file. */
void hang_a_reload(void);

/* On tcp, as TEST_OTHER_UID. */
struct wire open_as_other_user(void);
/* Gives the job's id once the daemon has it. */
uint64_t begin_job(struct wire *wire, uniqd_job job);

#define EXPECT_WORDS(text, words)                                                                  \
    do {                                                                                           \
        const char *seen = (text);                                                                 \
        ck_assert_msg(strstr(seen, words), "no '%s' in: %s", words, seen);                         \
    } while (0)
