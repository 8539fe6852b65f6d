/* The terms in which element types and operations are described. NVRTC compiles this too. */
#pragma once

#include <uniqd/types.h>

enum type_kind { KIND_BOOL, KIND_SIGNED, KIND_UNSIGNED, KIND_FLOAT, KIND_COMPLEX };

/* A row of a table of types. A time is KIND_SIGNED, and text is its code, KIND_UNSIGNED. */
struct type_facts {
    const char *name;
    size_t size;
    enum type_kind kind;
    unsigned part; /* for a complex type: the uniqd_type of each of its two parts */
    /* For a float: */
    int fraction_bits, bias;
    uint64_t max_finite; /* the bits of the largest finite value */
    uint64_t nan_above;  /* a larger magnitude is a NaN; the bits of +inf, if there is one */
};

#define MAX_FINITE_BITS(exponent, fraction, has_infinity)                                          \
    ((1ULL << ((exponent) + (fraction))) - 1 - ((has_infinity) ? 1ULL << (fraction) : 1))
#define TYPE_FACTS(name, bytes, kind, exponent, fraction, has_infinity)                            \
    {                                                                                              \
        name, bytes, KIND_##kind, 0, fraction, (1 << (exponent)) / 2 - 1,                          \
            MAX_FINITE_BITS(exponent, fraction, has_infinity),                                     \
            MAX_FINITE_BITS(exponent, fraction, has_infinity) + (has_infinity)                     \
    }
#define COMPLEX_FACTS(name, bytes, part)                                                           \
    { name, bytes, KIND_COMPLEX, UNIQD_##part, 0, 0, 0, 0 }
#define INTEGER_FACTS(name, bytes, kind)                                                           \
    { name, bytes, KIND_##kind, 0, 0, 0, 0, 0 }

#define TYPE_IS_TIME(type) ((type) == UNIQD_TIME || (type) == UNIQD_DURATION)
#define NAT_BITS (1ULL << 63)

/* In a staged record a MISSING field is a flag: 0 if the value is present, and else this, the plain
 * NaN of an f8e5m2. A missing value is all zeros, or NaT. */
enum { FLAG_MISSING = 0x7e };

/* One number in an element. A record has one for each field, or for each item of an array field.
 * A complex number is one member, so it lines up with a real one that it is compared with. */
struct member {
    uint16_t offset;
    uint16_t type; /* a uniqd_type */
    uint16_t flag; /* one more than its flag's offset; 0 with none, as for any time */
};

/* An operation is a predicate, which gives a flag for each element, and a sink for the flags. */
enum source {
    SOURCE_ELEMENT,    /* a[i] passes */
    SOURCE_PAIR,       /* a[i] differs from b[i] */
    SOURCE_NEIGHBOURS, /* a[i] differs from a[i - 1], or has nothing before it */
};

enum sink {
    SINK_COUNT,   /* count the set flags */
    SINK_FIRST,   /* find the lowest, and stop */
    SINK_COMPACT, /* count them, and write those elements of a to out, in order */
    SINK_FLAGS,   /* count them, and store them in out: zeroed 64-bit words, lowest bit first */
    SINK_BATCH,   /* SOURCE_ELEMENT, no program: answer each query of a batch instead */
    SINK_ERRORS,  /* SOURCE_PAIR: count, first and error stats; with out, flags too */
};
