/* The vocabulary that callers, libuniqd and the daemon share: statuses, arrays, jobs, results.
 *
 * Within one soname no field moves, and only the structs that begin with their size get larger. A
 * new kind of array is a new type, with children. What the library fills in grows into its reserved
 * words, which read as zero until they have a meaning.
 */
#ifndef UNIQD_TYPES_H
#define UNIQD_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The numbers in this file are also the protocol's. They never change and are never reused. */

#define UNIQD_STATUSES(X)                                                                          \
    X(OK, 0, "ok")                                                                                 \
    X(E_INVALID, 1, "invalid")          /* the request makes no sense; nothing changed */          \
    X(E_LIMIT, 2, "limit")              /* past a stated limit; nothing changed */                 \
    X(E_NOMEM, 3, "no memory")          /* the host or the GPU is out of memory */                 \
    X(E_OUTPUT_FULL, 4, "output full")  /* it holds the first results; count is the size needed */ \
    X(E_HANDLE, 5, "unknown handle")    /* freed, never issued, or another user's */               \
    X(E_STALE, 6, "stale handle")       /* its daemon restarted, or its GPU was taken back */      \
    X(E_DENIED, 7, "denied")            /* a bad token, a barred user, or another's array */       \
    X(E_UNAVAILABLE, 8, "unavailable")  /* no such daemon or place, or it is stopping */           \
    X(E_LOST, 9, "lost")                /* the connection ended with the job in flight */          \
    X(E_DEADLINE, 10, "deadline")       /* not finished within its timeout */                      \
    X(E_CANCELLED, 11, "cancelled")     /* by the caller, its user or root */                      \
    X(E_DEVICE, 12, "device fault")     /* the GPU reported an error */                            \
    X(E_PROTOCOL, 13, "protocol error") /* a message could not be understood */                    \
    X(E_SYSTEM, 14, "system error")     /* a system call failed */                                 \
    X(E_AGAIN, 15, "not ready")         /* no submitted job has finished yet */                    \
    X(E_NOT_FOUND, 16, "not found")     /* no such name or job, or another user's */               \
    X(E_CHANGED, 17, "changed")         /* a named array is not what was looked up */              \
    X(E_DAMAGED, 18, "damaged")         /* a named array's file cannot be used */                  \
    X(E_DISK_FULL, 19, "disk full")     /* nothing was stored or replaced */

/* tag, number, name, bytes, kind; and for a float: exponent bits, fraction bits, and whether it has
 * an infinity. One without has a single NaN of each sign, whose other bits are all ones. */
#define UNIQD_TYPES(X)                                                                             \
    X(BOOL, 1, "bool", 1, BOOL, 0, 0, false)                                                       \
    X(I8, 2, "i8", 1, SIGNED, 0, 0, false)                                                         \
    X(I16, 3, "i16", 2, SIGNED, 0, 0, false)                                                       \
    X(I32, 4, "i32", 4, SIGNED, 0, 0, false)                                                       \
    X(I64, 5, "i64", 8, SIGNED, 0, 0, false)                                                       \
    X(U8, 6, "u8", 1, UNSIGNED, 0, 0, false)                                                       \
    X(U16, 7, "u16", 2, UNSIGNED, 0, 0, false)                                                     \
    X(U32, 8, "u32", 4, UNSIGNED, 0, 0, false)                                                     \
    X(U64, 9, "u64", 8, UNSIGNED, 0, 0, false)                                                     \
    X(F16, 10, "f16", 2, FLOAT, 5, 10, true)                                                       \
    X(BF16, 11, "bf16", 2, FLOAT, 8, 7, true)                                                      \
    X(F32, 12, "f32", 4, FLOAT, 8, 23, true)                                                       \
    X(F64, 13, "f64", 8, FLOAT, 11, 52, true)                                                      \
    X(F8E4M3, 15, "f8e4m3", 1, FLOAT, 4, 3, false)                                                 \
    X(F8E5M2, 16, "f8e5m2", 1, FLOAT, 5, 2, true)

/* tag, number, name, bytes, and the tag of the real part and of the imaginary part after it */
#define UNIQD_COMPLEX_TYPES(X)                                                                     \
    X(C64, 17, "c64", 8, F32)                                                                      \
    X(C128, 18, "c128", 16, F64)

/* tag, number, name, bytes. Each is an i64 count of a unit that the caller knows, or UNIQD_NAT. */
#define UNIQD_TIME_TYPES(X)                                                                        \
    X(TIME, 20, "time", 8)                                                                         \
    X(DURATION, 21, "duration", 8)

/* Not a time: a time or a duration that is missing. */
#define UNIQD_NAT INT64_MIN

/* tag, number, name, and bytes in a record. These exist only in a zip; see uniqd_column.
 *   TEXT     A field whose child is u8 bytes, of any length. The next field is its OFFSETS.
 *   OFFSETS  A field whose child has length + 1 integers that rise within those bytes.
 *   MISSING  A field that says where the one before is missing. Its child is a mask of bool, where
 *            true is missing, or BITS, where 1 is present.
 *   BITS     A child of bytes that each hold eight bits, lowest first; its length is in bytes. It
 *            is an input, for a MISSING or a bool field. */
#define UNIQD_COLUMN_TYPES(X)                                                                      \
    X(TEXT, 22, "text", 4)                                                                         \
    X(OFFSETS, 23, "offsets", 0)                                                                   \
    X(MISSING, 24, "missing", 1)                                                                   \
    X(BITS, 25, "bits", 1)

#define UNIQD_OPERATIONS(X)                                                                        \
    X(COUNT, 1, "count")                 /* elements of input that pass the predicate */           \
    X(FIND, 2, "find")                   /* the first that does */                                 \
    X(EQUAL, 3, "equal")                 /* whether input and other are the same throughout */     \
    X(MISMATCH, 4, "mismatch")           /* the first index at which they are not */               \
    X(UNIQUE, 5, "unique")               /* the first element of each run */                       \
    X(UNIQUE_COUNT, 6, "unique_count")   /* the number of runs */                                  \
    X(ADJACENT_FIND, 7, "adjacent_find") /* the first element that is the same as the next */      \
    X(COPY, 8, "copy")                   /* input to output, which uploads and downloads */        \
    X(SELECT, 9, "select")               /* the elements that pass the predicate */                \
    X(DIFF, 10, "diff")                  /* where input and other differ, and by how much */       \
    X(DISTINCT, 11, "distinct")          /* each different value once */                           \
    X(ISIN, 12, "isin")                  /* for each element, whether it is in a set */            \
    X(ADD, 13, "add")                    /* to a set, the elements that it lacks */                \
    X(BINCOUNT, 14, "bincount")          /* how often each integer from 0 occurs */

#define UNIQD_PLACES(X)                                                                            \
    X(AUTO, 0, "auto")     /* wherever the job ends soonest */                                     \
    X(GPU, 1, "gpu")       /* one of the daemon's GPUs */                                          \
    X(CPU, 2, "cpu")       /* the daemon's CPU threads */                                          \
    X(CALLER, 3, "caller") /* the calling process's CPU threads */                                 \
    X(STREAM, 4, "stream") /* the calling process's CUDA context and stream */

/* What each user has a quota of. */
#define UNIQD_RESOURCES(X)                                                                         \
    X(GPU_BYTES, 0, "gpu_bytes")                                                                   \
    X(PINNED_BYTES, 1, "pinned_bytes")                                                             \
    X(HOST_BYTES, 2, "host_bytes")                                                                 \
    X(DISK_BYTES, 3, "disk_bytes")                                                                 \
    X(CONNECTIONS, 4, "connections")                                                               \
    X(JOBS, 5, "jobs")                                                                             \
    X(NAMES, 6, "names")

#define UNIQD_JOB_STATES(X)                                                                        \
    X(WAITING, 0, "waiting") /* for its arrays */                                                  \
    X(QUEUED, 1, "queued")   /* for its first step on the device */                                \
    X(RUNNING, 2, "running")                                                                       \
    X(STOPPING, 3, "stopping") /* cancelled or overdue, with a slice in flight */

#define UNIQD_AS_RESOURCE(tag, number, name) UNIQD_RESOURCE_##tag = (number),
#define UNIQD_AS_JOB_STATE(tag, number, name) UNIQD_JOB_##tag = (number),
#define UNIQD_AS_ENUM(tag, number, ...) UNIQD_##tag = (number),
#define UNIQD_AS_OPERATION(tag, number, name) UNIQD_OP_##tag = (number),
#define UNIQD_AS_PLACE(tag, number, name) UNIQD_ON_##tag = (number),

typedef enum { UNIQD_STATUSES(UNIQD_AS_ENUM) } uniqd_status;
typedef enum {
    UNIQD_NO_TYPE = 0,
    UNIQD_RECORD = 14,
    UNIQD_EACH = 19, /* its elements are arrays; see uniqd_each() */
    UNIQD_TYPES(UNIQD_AS_ENUM) UNIQD_COMPLEX_TYPES(UNIQD_AS_ENUM) UNIQD_TIME_TYPES(UNIQD_AS_ENUM)
        UNIQD_COLUMN_TYPES(UNIQD_AS_ENUM)
} uniqd_type;
typedef enum { UNIQD_NO_OPERATION = 0, UNIQD_OPERATIONS(UNIQD_AS_OPERATION) } uniqd_operation;
typedef enum { UNIQD_PLACES(UNIQD_AS_PLACE) } uniqd_place;
typedef enum { UNIQD_RESOURCES(UNIQD_AS_RESOURCE) UNIQD_RESOURCE_COUNT } uniqd_resource;
typedef enum { UNIQD_JOB_STATES(UNIQD_AS_JOB_STATE) } uniqd_job_state;

/* Why a call failed, for people. Programs look at the status. */
typedef struct {
    char message[256];
} uniqd_error;

enum {
    UNIQD_MAX_RECORD_BYTES = 1024,
    UNIQD_MAX_FIELDS = 256,
    UNIQD_MAX_FIELD_NAME = 63, /* bytes */
    UNIQD_MAX_TEXT = 4096,     /* bytes in an expression */
    UNIQD_MAX_PARAMETERS = 64,
    UNIQD_MAX_ARRAYS = 65536, /* in a uniqd_each() */

    /* Named arrays; text is counted in bytes. */
    UNIQD_MAX_NAME = 120,
    UNIQD_MAX_USER_NAME = 63,
    UNIQD_MAX_MEMBER_NAME = 255,
    UNIQD_MAX_NOTE = 1024,
    UNIQD_MAX_RANK = 64,
    UNIQD_MAX_MEMBERS = 65536,
};

typedef struct {
    const char *name; /* for expressions; may be NULL */
    uniqd_type type;  /* not a record */
    uint32_t offset;  /* bytes into the record, aligned or not */
    uint32_t count;   /* the length of a field that is an array; 0 for one value */
} uniqd_field;

/* The layout of an element of type UNIQD_RECORD. Records compare and sort field by field, in this
 * order; bytes outside the fields are copied but never looked at. With no fields it is opaque, and
 * is treated as one array of u8. */
typedef struct {
    uint32_t size;
    uint32_t field_count;
    const uniqd_field *fields;
} uniqd_record;

/* The stride of an array whose elements are all the first. */
#define UNIQD_BROADCAST INT64_MIN

/* A member of a named array, as uniqd_lookup() found it. Each job looks for it afresh. */
typedef struct {
    const char *name; /* NAME or USER/NAME */
    const char *member;
    uint64_t form;    /* stands for its type, layout, shape and note, which must not have changed */
    uint64_t version; /* unless 0, the array must not have been replaced at all */
} uniqd_reference;

/* A view of elements: in the caller's memory (data), in the daemon's (handle), or named. */
typedef struct uniqd_array {
    uniqd_type type; /* UNIQD_NO_TYPE in an array that the job does not use */
    uint64_t length; /* elements; for an output, its capacity */
    void *data;
    uint64_t handle;
    uint64_t offset; /* bytes from the start of its data, handle or member to element 0 */
    int64_t stride;  /* bytes between elements, of either sign; 0: packed, as outputs are */
    const uniqd_record *record; /* with UNIQD_RECORD */
    const uniqd_reference *named;
    void *stream; /* not NULL if data is a CUDA pointer; see uniqd_on_device() */
    /* In place of memory of its own: its elements, for UNIQD_EACH, or a record's fields. */
    const struct uniqd_array *children;
} uniqd_array;

/* clang-format off */
#define UNIQD_TIME_BASES(X)                                                                        \
    X(YEARS, 1, "Y") X(MONTHS, 2, "M") X(WEEKS, 3, "W") X(DAYS, 4, "D") X(HOURS, 5, "h")           \
    X(MINUTES, 6, "m") X(SECONDS, 7, "s") X(MILLISECONDS, 8, "ms") X(MICROSECONDS, 9, "us")        \
    X(NANOSECONDS, 10, "ns") X(PICOSECONDS, 11, "ps") X(FEMTOSECONDS, 12, "fs")                    \
    X(ATTOSECONDS, 13, "as")
/* clang-format on */
typedef enum { UNIQD_NO_TIME_BASE = 0, UNIQD_TIME_BASES(UNIQD_AS_ENUM) } uniqd_time_base;

/* What a stored UNIQD_TIME or UNIQD_DURATION counts. A time counts from 1970-01-01T00:00. */
typedef struct {
    uniqd_time_base base; /* none if it is unknown, as for NumPy's datetime64 with no unit */
    uint32_t multiple;    /* of the base, up to 2^31 - 1; a put takes 0 for 1 */
    bool has_zone;        /* the time is an instant, counted in UTC, and no mere clock reading */
} uniqd_time_unit;

/* One of the arrays that a name holds. */
typedef struct {
    const char *name; /* NULL is "", the usual name of an only member */
    uniqd_array array;
    const uint64_t *shape; /* in C order; NULL: one axis of array.length */
    uint32_t rank;         /* with a shape, 0 is a scalar */
    const char *note;      /* kept for the caller; NULL is "" */
    /* One for each column of a zip or field of a record, or else one. Only those of times and
     * durations are read, and a put takes NULL for unknown. */
    const uniqd_time_unit *units;
} uniqd_member;

/* A number that keeps its exact value whatever it is compared with. */
typedef struct {
    enum { UNIQD_NO_SCALAR = 0, UNIQD_SIGNED = 1, UNIQD_UNSIGNED = 2, UNIQD_REAL = 3 } kind;
    union {
        int64_t i;
        uint64_t u;
        double f;
    } as;
} uniqd_scalar;

typedef enum {
    UNIQD_NO_COMPARISON = 0,
    UNIQD_EQ = 1,
    UNIQD_NE = 2,
    UNIQD_LT = 3,
    UNIQD_LE = 4,
    UNIQD_GT = 5,
    UNIQD_GE = 6,
} uniqd_comparison;

/* Which elements count, find and select look for; left zero, the non-zero ones. For the operations
 * that compare two elements, text says when they are the same. */
typedef struct {
    uniqd_comparison comparison; /* element on the left, value on the right */
    uniqd_scalar value;
    const char *text;               /* instead of a comparison: an expression in x, or in a and b */
    const uniqd_scalar *parameters; /* its $0, $1... */
    uint32_t parameter_count;
} uniqd_predicate;

/* When two elements are the same. */
typedef enum {
    UNIQD_DEFAULT_EQUALITY = 0, /* UNIQD_NANS_EQUAL for distinct, else UNIQD_NANS_UNEQUAL */
    UNIQD_NANS_UNEQUAL = 1,     /* IEEE: NaN differs from everything, -0 equals +0 */
    UNIQD_NANS_EQUAL = 2,       /* the same, but any NaN equals any NaN */
    UNIQD_BITWISE = 3,          /* the same bits */
} uniqd_equality;

/* Where a job in the stream place gets its scratch, as from cudaMallocAsync() and cudaFreeAsync():
 * aligned to 256 bytes, and in the order of that stream. Both are called on the job's thread,
 * before its call returns. allocate() gives NULL if memory is out. */
typedef struct {
    void *(*allocate)(void *context, size_t bytes, void *stream);
    void (*release)(void *context, void *memory, size_t bytes, void *stream);
    void *context;
} uniqd_allocator;

/* One piece of work. Start from UNIQD_JOB(); a field left zero takes its default. */
typedef struct {
    size_t size; /* sizeof as the caller compiled it */
    uniqd_operation operation;
    uniqd_array input;
    uniqd_array other; /* equal, mismatch and diff: the second array, of any type */
    uniqd_predicate predicate;
    uniqd_equality equality;
    uniqd_place on;      /* UNIQD_ON_AUTO defers to the client's setting */
    double rtol, atol;   /* equal, mismatch and diff: the same if |a - b| <= atol + rtol * |b| */
    uint64_t min_length; /* unique, unique_count: the shortest run kept; bincount: fewest bins */

    /* Compacted outputs have an element for each that is kept; ask for any of them. Numbers are
     * i32, u32, i64 or u64, here and below. The same view as its source makes an output in place.
     */
    uniqd_array output;  /* unique, select and distinct: the elements; copy: the destination */
    uniqd_array carry;   /* unique and select: an input of any type, as long as input... */
    uniqd_array carried; /* ...and its elements from the kept places */
    uniqd_array counts;  /* unique: each run's length; distinct, bincount: each value's frequency */
    uniqd_array indices; /* unique, select, distinct and diff: where in input, or where first */
    /* unique and distinct: for each element of input, its place in output; -1 if it has none. */
    uniqd_array inverse;

    /* With either of these, each row is a job by itself, and all indices count from the start of
     * their row. The result still describes the whole. */
    uint64_t row_length;
    uniqd_array offsets;        /* one more than there are rows, rising from 0 to input's length */
    uniqd_array output_offsets; /* the same for compacted outputs */
    uniqd_array row_counts;     /* each row's count */
    uniqd_array row_indices;    /* each row's index; with no hit, its length */
    uniqd_array row_equal;      /* each row's equal, as bool */

    uint64_t timeout_us; /* 0 defers to the client's setting */

    /* uniqd_run() asks this now and then during a long job, on the thread that called it. Once it
     * says true it is not asked again, and the job is cancelled. It is not part of the protocol. */
    bool (*should_stop)(void *context);
    void *stop_context;

    const uniqd_allocator *allocator; /* NULL: the stream's memory pool. Other places ignore it. */

    /* In a stream, as Thrust's par_nosync: the call may return once the result is known, and leave
     * the job to end in stream order. Other places ignore it. */
    bool nosync;

    bool unsorted;      /* distinct: in order of first appearance, and not ascending */
    uint64_t min_count; /* distinct: leave out rarer values */

    /* isin, count, find and select, in place of a predicate: an element passes if one of set has
     * its exact value or, with invert, if none has. It is an array, or from uniqd_set_new(), as it
     * must be for add. */
    uniqd_array set;
    bool invert;
    uniqd_array mask; /* as bool, for each element of input: isin: it passes; add: it was new */

    /* bincount: 0 for a bin for each value up to the largest, and at least min_length. Else exactly
     * so many, of which the last also counts every value that is negative or larger. */
    uint64_t bins;

    /* distinct: each row is one value, and indices, counts and inverse are of rows. output gets the
     * different rows end to end, and output_offsets where each starts. */
    bool whole_rows;

    /* For an input from uniqd_each(): a result for each of its arrays; see uniqd_view_results(). */
    uniqd_array results;
} uniqd_job;

/* The max_ulps of a diff that has no pair of finite floats of one type. */
#define UNIQD_NO_ULPS UINT64_MAX

typedef struct {
    uint64_t count; /* matches, runs, differences, distinct or new values, or elements copied */
    /* Of the first hit; with none, the length (of the shorter array). For add, the set's length
     * before it, which is where the new keys start. With whole_rows, the elements in the different
     * rows. Over many arrays, this and the other indices are the numbers of arrays. */
    uint64_t index;
    bool found;
    bool equal; /* equal, mismatch and diff */
    uniqd_place ran_on;
    uint32_t gpu; /* UNIQD_ON_GPU: nvidia-smi's number; UNIQD_ON_STREAM: CUDA's ordinal */

    /* diff, over the elements that differ: the largest |a - b| and |a - b| / |b|, and the first
     * index with each. Pairs with a NaN are left out; with none left, 0 and the length. */
    double max_abs, max_rel;
    uint64_t max_abs_index, max_rel_index;
    uint64_t nans; /* the elements that differ and have a NaN or a missing value on either side */

    /* diff, over every pair of finite values, whatever the tolerance. With none they are NaN. */
    uint64_t finite; /* how many such pairs there are */
    double mean_abs, rmse;
    double rel_l2; /* |a - b| / |b| in the 2-norm; 0 / 0 is 0 */
    double cosine; /* NaN if either side is all zeros */
    double input_rms, other_rms;
    uint64_t max_ulps; /* the most steps from one float to the other; -0 to 0 is none */

    uint64_t reserved[7];
} uniqd_result;

/* Where uniqd_enqueue() leaves a result: a pointer to device memory for each field of uniqd_result
 * that is wanted. Offsets that do not rise from 0 to the length give a count and an index of -1. */
typedef struct {
    size_t size; /* sizeof as the caller compiled it */
    int64_t *count, *index;
    bool *found, *equal;
    double *max_abs, *max_rel;
    int64_t *max_abs_index, *max_rel_index, *nans;

    /* Past the count, output and carried are padded with these (by default 0), counts with 0 and
     * indices with -1. The count may exceed their lengths; inverse is -1 for what did not fit. A
     * copy is not padded, nor is a bincount, whose counts are -1 after bad offsets. */
    uniqd_scalar fill_value, carried_fill_value;
    bool skips_padding; /* leaves those elements as uniqd_run() does, which can save a launch */

    int64_t *finite;
    double *mean_abs, *rmse, *rel_l2, *cosine, *input_rms, *other_rms;
    uint64_t *max_ulps;
} uniqd_device_result;

#endif
