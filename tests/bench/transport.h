/* What a transport costs by itself: a bare round trip to a thread that answers at once. */
#pragma once

#include "tests/bench/rows.h"

/* The request carries payload_bytes, which must be 0 over the local socket's mailbox. */
uniqd_status transport_time(enum bench_transport transport, size_t payload_bytes,
                            unsigned repetitions, double *us, uniqd_error *err);
