/* A kernel that does nothing, to time a launch by. */
#pragma once

#ifdef __cplusplus
extern "C"
#endif
    const void *
    empty_kernel(void);
