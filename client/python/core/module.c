/* The module and its constants. */
#include "client/python/core/answer.h"

#define OTHERS(X)                                                                                  \
    X(RECORD)                                                                                      \
    X(NANS_UNEQUAL)                                                                                \
    X(NANS_EQUAL) X(BITWISE) X(MAX_RECORD_BYTES) X(MAX_FIELDS) X(MAX_ARRAYS) X(MAX_FIELD_NAME)
#define CONSTANT(name) {#name, UNIQD_##name},
#define AS_TYPE(tag, ...) {#tag, UNIQD_##tag},
#define AS_OPERATION(tag, ...) {#tag, UNIQD_OP_##tag},

static const struct {
    const char *name;
    long value;
} constants[] = {{"RESULT_EQUAL", offsetof(uniqd_result, equal)},
                 {"RESULT_WORDS", sizeof(uniqd_result) / sizeof(int64_t)},
                 UNIQD_TYPES(AS_TYPE) UNIQD_COMPLEX_TYPES(AS_TYPE) UNIQD_TIME_TYPES(AS_TYPE)
                     UNIQD_COLUMN_TYPES(AS_TYPE) UNIQD_OPERATIONS(AS_OPERATION) OTHERS(CONSTANT)};

#define AS_TYPE_ROW(tag, number, name, bytes, kind, ...) {name, #kind, number, bytes, __VA_ARGS__},
#define AS_COMPLEX_ROW(tag, number, name, bytes, ...) {name, "COMPLEX", number, bytes, 0, 0, true},

static const struct type_row {
    const char *name, *kind;
    int number, bytes, exponent_bits, mantissa_bits, has_infinity;
} types[] = {UNIQD_TYPES(AS_TYPE_ROW) UNIQD_COMPLEX_TYPES(AS_COMPLEX_ROW)};

static PyObject *type_tuple(const void *item) {
    const struct type_row *type = item;
    return Py_BuildValue("(isisiii)", type->number, type->name, type->bytes, type->kind,
                         type->exponent_bits, type->mantissa_bits, type->has_infinity);
}

/* Takes the reference. */
static bool add_object(PyObject *module, const char *name, PyObject *object) {
    const int failed = PyModule_AddObjectRef(module, name, object);
    Py_XDECREF(object);
    return !failed;
}

static bool add_constants(PyObject *module) {
    if (!add_object(module, "TYPES", TUPLE_OF(types, COUNT_OF(types), type_tuple)) ||
        !add_object(module, "RESULT_COLUMNS", result_columns()))
        return false;
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0)
            return false;
    return PyModule_AddStringConstant(module, "VERSION", uniqd_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "uniqd._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    PyMethodDef *const tables[] = {arrow_calls,     client_calls,     dlpack_calls, each_calls,
                                   listing_calls,   memory_calls,     named_calls,  run_calls,
                                   text_join_calls, value_join_calls, NULL};
    for (size_t i = 0; module && tables[i]; i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0) Py_CLEAR(module);
    if (module && !(add_constants(module) && add_libraries(module) && add_plain_calls(module) &&
                    number_job_keys() && intern_places()))
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    /* The module's own state is constant from here on, one thread's, or a dict that only grows. */
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) Py_CLEAR(module);
#endif
    return module;
}
