#include "tests/support/dial.h"

#include <stdio.h>

const char *dial_open(struct dial *dial, const char *variable) {
    dial->file = path_join(test_folder().text, variable);
    snprintf(dial->setting, sizeof dial->setting, "%s=%s", variable, dial->file.text);
    return dial->setting;
}

/* By a rename, so that the daemon never reads an empty file. */
void dial_set(const struct dial *dial, unsigned number) {
    char text[16], draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.new", dial->file.text);
    test_write_file(draft, text, (size_t)snprintf(text, sizeof text, "%u", number));
    ck_assert_int_eq(rename(draft, dial->file.text), 0);
}

static struct dial is_paused;

const char *pausable_gpus(void) { return dial_open(&is_paused, "UNIQD_SIMULATED_PAUSED"); }
void pause_gpus(void) { dial_set(&is_paused, 1); }
void resume_gpus(void) { dial_set(&is_paused, 0); }
