/* The daemon's metrics as Prometheus text: totals only, the same for whoever asks. */
#pragma once

#include "daemon/rpc/services.h"

/* The caller frees out->iov_base. */
uniqd_status metrics_page(struct services *services, struct iovec *out, uniqd_error *err);

/* UNIQD_OK means that the request has been answered, with the page as its payload. */
uniqd_status metrics_reply(struct request *request, uniqd_error *err);
