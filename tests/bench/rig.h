/* What the rows share: connections, memory that is allocated once, and the speeds of plain copies.
 */
#pragma once

#include <uniqd.h>

#include "tests/bench/peer.h"
#include "tests/bench/private_daemon.h"
#include "tests/bench/rows.h"
#include "tests/bench/torch.h"

/* A job that hangs costs its own row and no more. */
enum { JOB_TIMEOUT_US = 20 * 1000 * 1000 };

struct settings {
    const char *address; /* of a running daemon's local socket; NULL starts a private one */
    const char *daemon;  /* the private one's program; may be NULL */
    uint64_t large_bytes;
    uint64_t arena_bytes; /* enough for any row that will run */
    uint64_t seed;
    unsigned repetitions; /* 0: by time */
};

/* The peers' side of a comparison, on the CPU or on the GPU. */
struct peer_side {
    const struct peer_device *device;
    void *arena;
    double copy_bytes_per_us;   /* read and written together, within the device */
    double upload_bytes_per_us; /* from pinned memory */
};

struct rig {
    struct settings settings;
    struct private_daemon daemon;
    uniqd_client *clients[TRANSPORT_COUNT];
    uniqd_report report;
    const uniqd_device_report *card; /* the daemon's first GPU, or NULL */
    struct peer_gpu peer_gpu;
    struct torch torch;

    /* Arenas, each made at first use. Data is generated in the first shared one. */
    uniqd_array host, shared[TRANSPORT_COUNT], resident_on_gpu, resident_on_cpu;
    void *expected;  /* the first peer's outputs, on the host; also PyTorch's way in and out */
    int expected_fd; /* its memfd */
    struct peer_side cpu, gpu;
};

/* NULL with no GPU. */
const uniqd_device_report *first_card(const uniqd_report *report);

struct copy {
    const struct peer_device *device;
    void *to;
    const void *from;
    size_t bytes;
};

/* Raises *bytes_per_us to the copy's speed. */
uniqd_status time_copy(const struct settings *settings, struct copy copy, double *bytes_per_us,
                       uniqd_error *err);

/* rig starts zeroed but for its settings. Close it even if this fails. */
uniqd_status rig_open(struct rig *rig, uniqd_error *err);
void rig_close(struct rig *rig);

/* Why rows cannot take the route here, or NULL if they can. */
const char *rig_obstacle(const struct rig *rig, const struct route *route);

/* Where the route's jobs run. */
uniqd_place rig_place(const struct rig *rig, const struct route *route);

/* The arena that the route's jobs use. */
uniqd_status rig_arena(struct rig *rig, const struct route *route, uniqd_array *out,
                       uniqd_error *err);

/* The arena in which data is generated. */
const uniqd_array *rig_source(const struct rig *rig);

/* The peers for that place, with their memory allocated and their device's copies timed. */
uniqd_status rig_peers(struct rig *rig, uniqd_place place, const struct peer_side **out,
                       uniqd_error *err);
