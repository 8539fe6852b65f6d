/* Drives the fuzz target briefly without libFuzzer, on damaged copies of valid files. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/files/formats/npz.h"
#include "tests/fuzz/file.h"
#include "tests/fuzz/mutate.h"
#include "tests/support/harness.h"

enum { ROUNDS = 150, MUTATIONS = 4, LONGEST_FILE = 1024, DATA_BYTES = 48 };

enum wrapping { BARE, NPY, NPZ, SAFETENSORS };

/* Each header describes DATA_BYTES bytes. */
static const struct seed {
    const char *arguments, *header;
    enum wrapping wrapping;
} seeds[] = {
    {"a.npy 1", "{'descr': '>M8[25s]', 'fortran_order': True, 'shape': (2L, 3), }", NPY},
    {"a.npy t,p.x",
     "{'descr': [(('T', 't'), '<m8[D]'), ('', '|V4'), ('p', [('x', '>i2', (2, 3))])], "
     "'fortran_order': False, 'shape': (2,)}",
     NPY},
    {"a.npz", "{'descr': [('\\xe9', '<f4')], 'fortran_order': False, 'shape': (3, 4)}", NPZ},
    {"a.safetensors",
     "{\"a\":{\"dtype\":\"BF16\",\"shape\":[2,4],\"data_offsets\":[32,48]},"
     "\"b\":{\"dtype\":\"F32\",\"shape\":[8],\"data_offsets\":[0,32]}}",
     SAFETENSORS},
    {"a.npy  bf16",
     "{'descr': [('c', '>c16'), ('e', '<f1', (2,)), ('b', '<V2', (3,))], 'fortran_order': True, "
     "'shape': (1, 2)}",
     NPY},
    {"a.npz  f8e4m3", "{'descr': '<V1', 'fortran_order': True, 'shape': (6, 8)}", NPZ},
    {"a.safetensors",
     "{\"a\":{\"dtype\":\"F8_E4M3\",\"shape\":[3],\"data_offsets\":[0,3]},"
     "\"b\":{\"dtype\":\"C64\",\"shape\":[5],\"data_offsets\":[3,43]},"
     "\"c\":{\"dtype\":\"F8_E5M2\",\"shape\":[5],\"data_offsets\":[43,48]}}",
     SAFETENSORS},
    {"a.bin  >M8[ns]", "", BARE},
};

static const char *const tokens[] = {"(",  ")", "[", "]",  "'",          "\"", ",",   ":",
                                     "\\", "0", "1", "-1", "4294967296", "U",  "\377"};

static size_t zip_up(char *file, size_t bytes) {
    FILE *archive = fdopen(memfd_create("npz", 0), "w+");
    ck_assert(npz_write(archive, &(struct npz_member){"a", .header = {file, bytes}}, 1));
    rewind(archive);
    const size_t got = fread(file, 1, LONGEST_FILE / 2, archive);
    ck_assert_uint_gt(got, 0);
    fclose(archive);
    return got;
}

/* The header is damaged before its length is written, so that the parser gets to see the damage. */
static size_t make_file(const struct seed *seed, int mutations, char *file, struct rng *rng) {
    static const size_t preambles[] = {[NPY] = 10, [NPZ] = 10, [SAFETENSORS] = 8};
    const size_t preamble = preambles[seed->wrapping];
    size_t length = (size_t)(stpcpy(file + preamble, seed->header) - file) - preamble;
    while (mutations--) length = mutate(file + preamble, length, RNG_PICK(rng, tokens), rng);
    if (seed->wrapping == SAFETENSORS) memcpy(file, &length, preamble);
    else if (preamble) memcpy(mempcpy(file, "\x93NUMPY\1\0", preamble - 2), &length, 2);
    rng_fill(rng, file + preamble + length, DATA_BYTES);
    length += preamble + DATA_BYTES;
    return seed->wrapping == NPZ ? zip_up(file, length) : length;
}

START_TEST(damaged_files_are_read_or_refused) {
    struct rng rng = rng_for((uint64_t)_i);
    for (int round = 0; round < ROUNDS; round++) {
        char input[LONGEST_FILE];
        size_t length = (size_t)sprintf(input, "%s\n", seeds[_i].arguments);
        length += make_file(&seeds[_i], round % MUTATIONS, input + length, &rng);
        if (round && rng_one_in(&rng, 2)) input[rng_below(&rng, length)] = (char)rng_next(&rng);
        const uint64_t before = fuzz_arrays_read;
        LLVMFuzzerTestOneInput((const uint8_t *)input, length);
        ck_assert_msg(round || fuzz_arrays_read > before, "%s is refused undamaged",
                      seeds[_i].arguments);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fuzz-file");
    tcase_add_loop_test(test_case(suite, "fuzz-file"), damaged_files_are_read_or_refused, 0,
                        COUNT_OF(seeds));
    return suite;
}
