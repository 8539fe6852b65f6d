/* Stream slots: launching a slice on a CUDA stream, and reading its result from mapped memory. */
#pragma once

#include "kernels/cuda/device.h"

uniqd_status cuda_open_streams(struct cuda_device *device, const struct cudaDeviceProp *properties,
                               uniqd_error *err);
void cuda_close_streams(struct cuda_device *device);
uniqd_status cuda_launch(struct backend *backend, unsigned index, const struct slice *slice,
                         uniqd_error *err);
bool cuda_poll(struct backend *backend, unsigned index, struct summary *out);
uniqd_status cuda_wait(struct backend *backend, unsigned index, struct summary *out,
                       uniqd_error *err);
uniqd_status cuda_run(struct backend *backend, unsigned index, const struct slice *slice,
                      struct summary *out, uniqd_error *err);
