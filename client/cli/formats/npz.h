/* Reading NumPy's .npz format: a zip archive of .npy files. */
#pragma once

#include "client/cli/formats/opened.h"

uniqd_status npz_open(struct opened *opened, struct input *input, uniqd_error *err);
