/* What a user may see and cancel: its own work, with totals for the others. Root has all. */
#pragma once

#include "daemon/rpc/services.h"

void admin_report(struct request *request);
void admin_list_jobs(struct request *request, uint64_t after_id);
/* Gives UNIQD_OK if it has taken the request. */
uniqd_status admin_cancel(struct request *request, uint64_t id, uniqd_error *err);
