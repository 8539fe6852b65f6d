#include "tests/bench/floor.h"

#include <uniqd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/data.h"
#include "tests/bench/timing.h"

enum { NOISE_BYTES = 16 * MIB, LONGEST_UPLOAD = 256 * MIB };
enum { LINE_BYTES = 64, WORTH_THREADS_BYTES = 256 * KIB };

struct copy_step {
    peer_copy *copy;
    char *to, *from;
    size_t bytes;
};

static uniqd_status run_copy(void *context, uniqd_error *err) {
    const struct copy_step *copy = context;
    return copy->copy(copy->to, copy->from, copy->bytes, err);
}

static uniqd_status raise_speed(const struct settings *settings, struct copy_step copy,
                                double *bytes_per_us, uniqd_error *err) {
    const struct timing_spec spec = {.step = run_copy, .context = &copy};
    double us;
    TRY(time_best(&spec, settings->repetitions, &us, err));
    *bytes_per_us = MAX(*bytes_per_us, (double)copy.bytes / us);
    return UNIQD_OK;
}

static uniqd_status time_within(const struct settings *settings, const struct peer_device *device,
                                struct copy_step copy, double *bytes_per_us, uniqd_error *err) {
    static char noise[NOISE_BYTES];
    const uniqd_array view = uniqd_view(UNIQD_U8, noise, MIN(copy.bytes, sizeof noise));
    data_fill(&view, (struct pattern){.run_length = 1}, settings->seed);
    for (size_t start = 0; start < copy.bytes; start += view.length)
        TRY(device->copy(copy.from + start, noise, MIN(view.length, copy.bytes - start), err));
    double speed = 0;
    TRY(raise_speed(settings, copy, &speed, err));
    copy.copy = device->copy_past_cache;
    if (copy.copy) TRY(raise_speed(settings, copy, &speed, err));
    *bytes_per_us = 2 * speed;
    return UNIQD_OK;
}

uniqd_status time_copy(const struct settings *settings, const struct peer_device *device,
                       uint64_t bytes, double *bytes_per_us, uniqd_error *err) {
    void *memory;
    bytes = round_up(bytes, 4 * KIB);
    TRY(device->allocate(2 * bytes, &memory, err));
    const struct copy_step copy = {device->copy, (char *)memory + bytes, memory, bytes};
    const uniqd_status status = time_within(settings, device, copy, bytes_per_us, err);
    device->release(memory, 2 * bytes);
    return status;
}

static uniqd_status copy_alone(void *to, const void *from, size_t bytes, uniqd_error *err) {
    memcpy(to, from, bytes);
    return UNIQD_OK;
}

uniqd_status time_short_copy(const struct settings *settings, void *memory, uint64_t bytes,
                             double *bytes_per_us, uniqd_error *err) {
    const size_t half = round_up(bytes / 2, LINE_BYTES);
    struct copy_step copy = {half < WORTH_THREADS_BYTES ? copy_alone : host_device.copy,
                             (char *)memory + half, memory, half};
    double us;
    TRY(time_median(&(struct timing_spec){.step = run_copy, .context = &copy},
                    settings->repetitions, &us, err));
    *bytes_per_us = MAX(*bytes_per_us, 2 * (double)half / us);
    return UNIQD_OK;
}

uniqd_status time_upload(const struct settings *settings, const struct peer_device *device,
                         uint64_t bytes, double *bytes_per_us, uniqd_error *err) {
    void *pinned, *to; /* the first for the life of the process */
    bytes = MIN(bytes, LONGEST_UPLOAD);
    TRY(host_device.allocate(bytes, &pinned, err));
    memset(pinned, 1, bytes);
    if (device->pin) TRY(device->pin(pinned, bytes, err));
    TRY(device->allocate(bytes, &to, err));
    const uniqd_status status = raise_speed(
        settings, (struct copy_step){device->copy, to, pinned, bytes}, bytes_per_us, err);
    device->release(to, bytes);
    return status;
}
