/* What a user may see and cancel: its own work, with totals for the others. Root has all. */
#pragma once

#include "daemon/connection.h"

void oversight_report(struct envelope *envelope);
void oversight_list_jobs(struct envelope *envelope, uint64_t after_id);
/* Gives UNIQD_OK if it has taken the envelope. */
uniqd_status oversight_cancel(struct envelope *envelope, uint64_t id, uniqd_error *err);
