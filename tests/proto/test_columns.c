/* Zips with text and missing values: their slices, and what is refused. */
#include "proto/model/columns.h"
#include "tests/proto/jobs.h"
#include "tests/support/harness.h"

enum { LENGTH = 20 };

#define COLUMN(tag, count)                                                                         \
    { UNIQD_##tag, count, .handle = 1 }
#define FIELD(tag, at)                                                                             \
    { NULL, UNIQD_##tag, at, 0 }
#define RECORD_OF(...)                                                                             \
    &(const uniqd_record) {                                                                        \
        16, sizeof((uniqd_field[]){__VA_ARGS__}) / sizeof(uniqd_field), (const uniqd_field[]) {    \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define ZIP(layout, ...)                                                                           \
    {                                                                                              \
        UNIQD_RECORD, LENGTH, .record = (layout), .children = (const uniqd_array[]) {              \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

#define NULLABLE_RECORD RECORD_OF(FIELD(I64, 0), FIELD(MISSING, 8))
#define TEXT_RECORD RECORD_OF(FIELD(TEXT, 0), FIELD(OFFSETS, 0), FIELD(MISSING, 4))
#define MASK COLUMN(BOOL, LENGTH)
#define NULLABLE ZIP(NULLABLE_RECORD, COLUMN(I64, LENGTH), MASK)
#define WITH_BITS ZIP(NULLABLE_RECORD, COLUMN(I64, LENGTH), COLUMN(BITS, 3))
#define TEXTS ZIP(TEXT_RECORD, COLUMN(U8, 99), COLUMN(I32, LENGTH + 1), MASK)

static const struct {
    uniqd_job job;
    const char *cause; /* NULL if it is valid */
} jobs[] = {
    {{OP(UNIQUE), WITH_BITS, .output = NULLABLE}, NULL},
    {{OP(COPY), TEXTS, .output = TEXTS}, NULL},
    {{OP(COPY), COLUMN(BITS, 3), .output = COLUMN(BITS, 3)}, NULL},
    {{OP(EQUAL), NULLABLE, COLUMN(F32, LENGTH)}, NULL},
    {{OP(EQUAL), COLUMN(TIME, 1), COLUMN(I64, 1)}, NULL},
    {{OP(COUNT), NULLABLE, .predicate = {UNIQD_LT, .value = {.kind = UNIQD_SIGNED}}}, NULL},
    {{OP(COUNT), TEXTS, .predicate = {UNIQD_EQ, .value = {.kind = UNIQD_SIGNED}}}, "x == 'a'"},
    {{OP(COUNT), COLUMN(TEXT, 1)}, "only a zip's field"},
    {{OP(COUNT), COLUMN(BITS, 1)}, "only a zip's child"},
    {{OP(COUNT), {UNIQD_RECORD, .record = NULLABLE_RECORD}}, "only a zip can have a missing"},
    {{OP(COUNT), ZIP(RECORD_OF(FIELD(TEXT, 0)), MASK)}, "needs an offsets field"},
    {{OP(COUNT), ZIP(RECORD_OF(FIELD(OFFSETS, 0)), MASK)}, "must follow a text field"},
    {{OP(COUNT), ZIP(RECORD_OF(FIELD(MISSING, 0)), MASK)}, "must follow a field of one value"},
    {{OP(COUNT), ZIP(RECORD_OF(FIELD(BITS, 0)), MASK)}, "the type of a child"},
    {{OP(COUNT), ZIP(NULLABLE_RECORD, COLUMN(I64, LENGTH), COLUMN(U8, LENGTH))}, "mask of bool"},
    {{OP(COUNT), ZIP(NULLABLE_RECORD, COLUMN(I64, LENGTH), COLUMN(BITS, 2))}, "2 bytes of bits"},
    {{OP(COUNT), ZIP(TEXT_RECORD, COLUMN(U32, LENGTH), COLUMN(I32, LENGTH + 1), MASK)}, "are u8"},
    {{OP(COUNT), ZIP(TEXT_RECORD, COLUMN(U8, 9), COLUMN(I32, LENGTH), MASK)}, "20 offsets"},
    {{OP(COUNT), ZIP(TEXT_RECORD, COLUMN(U8, 9), COLUMN(TIME, LENGTH + 1), MASK)}, "are i32"},
    {{OP(UNIQUE), NULLABLE, .output = WITH_BITS}, "output[1] is bits"},
    {{OP(UNIQUE), NULLABLE, .output = COLUMN(I64, LENGTH)}, "a zip of the same fields"},
    {{OP(DISTINCT), TEXTS, .output = TEXTS}, "ask for indices"},
    {{OP(ADD), TEXTS, .set = TEXTS}, "cannot hold text"},
    {{OP(ADD), NULLABLE, .set = COLUMN(I64, 0)}, "cannot hold missing values"},
    {{OP(BINCOUNT), NULLABLE, .counts = COLUMN(I64, 9)}, "input is nullable"},
    {{OP(EQUAL), TEXTS, COLUMN(U32, LENGTH)}, "cannot be compared"},
    {{OP(EQUAL), COLUMN(TIME, 1), COLUMN(DURATION, 1)}, "cannot be compared"},
    {{OP(EQUAL), COLUMN(TIME, LENGTH), NULLABLE}, "nullable i64"},
};

START_TEST(a_job_is_valid_or_its_refusal_names_the_cause) {
    uniqd_error err = {""};
    const uniqd_status status = job_validate(&jobs[_i].job, &err);
    ck_assert_msg(status == (jobs[_i].cause ? UNIQD_E_INVALID : UNIQD_OK), "%s", err.message);
    ck_assert_msg(!jobs[_i].cause || strstr(err.message, jobs[_i].cause), "%s", err.message);
}
END_TEST

START_TEST(a_slice_cuts_offsets_and_bits_but_no_bytes) {
    const uniqd_array zip =
        ZIP(TEXT_RECORD, COLUMN(U8, 99), COLUMN(I32, LENGTH + 1), COLUMN(BITS, 3));
    ck_assert_uint_eq(zip_length_of(zip.record, zip.children), LENGTH);
    uniqd_array children[3];
    for (uint32_t i = 0; i < 3; i++) children[i] = zip_child_slice(&zip, i, 8, 100);
    ck_assert(children[0].offset == 0 && children[0].length == 99);
    ck_assert(children[1].offset == 32 && children[1].length == 13);
    ck_assert(children[2].offset == 1 && children[2].length == 2);
    for (uint32_t i = 0; i < 3; i++) children[i] = zip_child_slice(&zip, i, LENGTH, 1);
    const uniqd_array empty = {UNIQD_RECORD, .record = zip.record, .children = children};
    ck_assert_int_eq(job_validate(&(uniqd_job){OP(COUNT), empty}, NULL), UNIQD_OK);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("columns");
    TCase *tcase = test_case(suite, "columns");
    test_add_rows(tcase, a_job_is_valid_or_its_refusal_names_the_cause, jobs);
    tcase_add_test(tcase, a_slice_cuts_offsets_and_bits_but_no_bytes);
    return suite;
}
