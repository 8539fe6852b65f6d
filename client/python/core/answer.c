#include "client/python/core/answer.h"

#define AS_PLACE_NAME(tag, number, text) [number] = (text),
static const char *const place_names[] = {UNIQD_PLACES(AS_PLACE_NAME)};
static PyObject *places[COUNT_OF(place_names)];

/* The numbers of a Comparison, in order, and their types on the device. */
/* clang-format off */
#define DIFF_NUMBERS(X)                                                                            \
    X(I64, count) X(I64, index) X(F64, max_abs) X(I64, max_abs_index) X(F64, max_rel)              \
    X(I64, max_rel_index) X(I64, nans) X(I64, finite) X(F64, mean_abs) X(F64, rmse)                \
    X(F64, rel_l2) X(F64, cosine) X(U64, max_ulps)
/* clang-format on */

PyObject *result_columns(void) {
#define AS_PAIR_FORMAT(type, field) "si"
#define AS_COLUMN(type, field) , #field, (int)(offsetof(uniqd_result, field) / sizeof(int64_t))
    return Py_BuildValue("{" DIFF_NUMBERS(AS_PAIR_FORMAT) "}" DIFF_NUMBERS(AS_COLUMN));
}

bool intern_places(void) {
    for (size_t i = 0; i < COUNT_OF(place_names); i++)
        if (!(places[i] = PyUnicode_InternFromString(place_names[i]))) return false;
    return true;
}

PyObject *place_text(uniqd_place place) {
    return place && place < COUNT_OF(place_names) ? places[place] : Py_None;
}

static bool is_search(uniqd_operation operation) {
    return operation == UNIQD_OP_FIND || operation == UNIQD_OP_MISMATCH ||
           operation == UNIQD_OP_ADJACENT_FIND;
}

static PyObject *number_or_none(uint64_t number, bool exists) {
    return exists ? PyLong_FromUnsignedLongLong(number) : Py_NewRef(Py_None);
}

PyObject *answer_of(uniqd_operation operation, uint64_t length, const uniqd_result *result) {
    if (operation == UNIQD_OP_EQUAL) return PyBool_FromLong(result->equal);
    if (is_search(operation)) return number_or_none(result->index, result->found);
    if (operation == UNIQD_OP_ADD)
        return PyLong_FromUnsignedLongLong(result->index + result->count);
    if (operation != UNIQD_OP_DIFF) return PyLong_FromUnsignedLongLong(result->count);
    return Py_BuildValue(
        "(KKNdNdNKKddddNO(dd))", length, result->count,
        number_or_none(result->index, result->found), result->max_abs,
        number_or_none(result->max_abs_index, result->max_abs_index < length), result->max_rel,
        number_or_none(result->max_rel_index, result->max_rel_index < length), result->nans,
        result->finite, result->mean_abs, result->rmse, result->rel_l2, result->cosine,
        number_or_none(result->max_ulps, result->max_ulps != UNIQD_NO_ULPS),
        place_text(result->ran_on), result->input_rms, result->other_rms);
}

/* field is one of the pointers in the device result. */
static PyObject *new_number(const struct job_args *args, uniqd_type type, void *field) {
    void *address;
    PyObject *no_axes = PyTuple_New(0);
    PyObject *array = origin_empty(args->origin, no_axes, type, &address);
    Py_XDECREF(no_axes);
    if (array && !address) {
        Py_CLEAR(array);
        PyErr_SetString(PyExc_TypeError, "the array made for the result has no memory");
    }
    memcpy(field, (const void *)&address, sizeof address);
    return array;
}

PyObject *answer_on_device(struct job_args *args) {
#define NEW(type, field) new_number(args, UNIQD_##type, (void *)&args->device_result.field)
    const uniqd_job *job = &args->job;
    const uniqd_operation operation = job->operation;
    const bool has_rows = job->row_counts.type || job->row_indices.type || job->row_equal.type;
    if (job->mask.type || job->bins || (has_rows && operation != UNIQD_OP_DIFF))
        return Py_NewRef(Py_None);
    /* Nobody would keep the total, and a graph would go on writing to its memory. */
    if (job->results.type && operation == UNIQD_OP_COUNT) return Py_NewRef(Py_None);
    if (operation == UNIQD_OP_EQUAL) return NEW(BOOL, equal);
    if (is_search(operation)) return NEW(I64, index);
    if (operation != UNIQD_OP_DIFF) return NEW(I64, count);
#define AS_FORMAT(type, field) "N"
#define AS_NEW(type, field) NEW(type, field),
    return Py_BuildValue("(K" DIFF_NUMBERS(AS_FORMAT) "O)", job->input.length,
                         DIFF_NUMBERS(AS_NEW) place_text(UNIQD_ON_STREAM));
}
