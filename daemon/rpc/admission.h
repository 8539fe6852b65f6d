/* Admission control: who a request is from, and whether its user's access and quotas allow it. */
#pragma once

#include "daemon/rpc/services.h"

/* Checks the token of a connection that needs one. The first good one gives it its user. */
uniqd_status admission_authenticate(struct connection *connection, const char *token,
                                    uniqd_error *err);
/* Refuses the request, or charges it to its user until it is answered. */
uniqd_status admission_check(struct request *request, const Uniqd__Request *message,
                             uniqd_error *err);

/* Holds a request of a user whose groups are being looked up. */
uniqd_status admission_hold(struct request *request, uniqd_error *err);
/* Once the user is decided: gives its held requests to dispatch(), in order. */
void admission_resume(struct user *user, void (*dispatch)(struct request *request, size_t size));
