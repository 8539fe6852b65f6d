/* Running a long scan a window at a time, which shows progress and bounds what a daemon is sent. */
#pragma once

#include <uniqd.h>

/* As uniqd_run(). A job that gathers, sorts or has rows runs whole. The name is for progress. */
uniqd_status windows_run(uniqd_client *client, const uniqd_job *job, const char *name,
                         uniqd_result *out, uniqd_error *err);
