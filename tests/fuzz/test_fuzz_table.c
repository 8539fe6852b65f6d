/* Drives the fuzz target briefly without libFuzzer, on damaged copies of valid tables. */
#include <string.h>

#include "proto/util/base.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/table.h"
#include "tests/support/harness.h"

enum { TABLES = 250, MUTATIONS = 6, LONGEST_TABLE = 256 };

static const char *const tables[] = {
    "id,name,when\n1,\"a \"\"b\"\"\",2024-02-29T10:00:00.25+01:00\n2,c,\n",
    "Title;;\r\n\r\nx;y;z\r\n1,5;1.234,5;true\r\n2,5;NA;false\r\n;;\r\n",
    "\xef\xbb\xbfsep=;\na;b\n\"x\ny\";007\nz;18446744073709551615",
    "# a\tb\n1\t2\n3\t-inf\n",
    " 1  2e3\n-3 .5\n",
    "at|on\n31.01.2024 1:05 PM|Jan 8, 1990\n01.02.2024|8-Jan-1990\n",
    /* Long enough for the vector scan, and for numbers to be read a cell at a time. */
    ("x,y,z\r\n-12.5,\"a,\"\"b\"\"\r\n\",123456789012\r\n0.0123456789012345,,-7\r\n3,\"\",8\r\n"
     "1234567.125,c,9007199254740993\r\n4.5,\"d\",10\r\n6,e,11\r\n7,ffffffffffffffffffffffff,"
     "12\r\n"),
    "9007199254740993.000000000000000000001e-3",
};

static const char *const tokens[] = {"\"", ",", ";", "\t",    " ", "\n",  "\r", "#",   ".",
                                     "-",  "e", "0", "99999", "|", "Jan", "€",  "\377"};

START_TEST(damaged_tables_are_read_or_refused) {
    struct rng rng = rng_for(0);
    for (int i = 0; i < TABLES; i++) {
        uint8_t input[FUZZ_HEADER_BYTES + LONGEST_TABLE] = {0};
        for (int byte = 0; byte < FUZZ_HEADER_BYTES; byte++)
            if (rng_one_in(&rng, 3)) input[byte] = (uint8_t)rng_below(&rng, 256);
        char *text = (char *)input + FUZZ_HEADER_BYTES;
        size_t length = (size_t)(stpcpy(text, RNG_PICK(&rng, tables)) - text);
        for (int round = 0; round < MUTATIONS; round++) {
            if (LLVMFuzzerTestOneInput(input, FUZZ_HEADER_BYTES + length)) ck_abort();
            length = mutate(text, length, RNG_PICK(&rng, tokens), &rng);
        }
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fuzz-table");
    tcase_add_test(test_case(suite, "fuzz-table"), damaged_tables_are_read_or_refused);
    return suite;
}
