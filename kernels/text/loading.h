/* Checks columns of text, and brings them where the back end can read them. */
#pragma once

#include "kernels/text/state.h"

/* Ends a phase: the group becomes these columns, and the plan then goes on with `then`. */
uniqd_status load_texts(const struct step_context *ctx, struct text_group *group,
                        struct text_column *columns, uint32_t count, phase *const *then);

void unload_texts(const struct step_context *ctx, struct text_group *group);
