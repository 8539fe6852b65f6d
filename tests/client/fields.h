/* A struct of every sort of member, which C and C++ must describe alike. */
#pragma once

#include <uniqd.h>

enum slope { DOWN = -1, UP = 1 };

struct sample_struct {
    bool flag;
    uint8_t bytes[3];
    int16_t one[1];
    enum slope slope;
    const uint32_t fixed;
    long long big;
    struct {
        float x, y;
    } at;
    double pair[2];
    void *ignored;
};

UNIQD_DEFINE_RECORD(sample_record, struct sample_struct, flag, bytes, one, slope, fixed, big, at.y,
                    pair);

#ifdef __cplusplus
extern "C" {
#endif
const uniqd_record *sample_record_from_cpp(void);
#ifdef __cplusplus
}
#endif
