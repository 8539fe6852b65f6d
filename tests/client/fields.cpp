#include "tests/client/fields.h"

const uniqd_record *sample_record_from_cpp(void) { return &sample_record; }
