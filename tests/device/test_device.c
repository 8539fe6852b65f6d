/* Device arrays. The case "gpu" runs on a GPU what "simulated" runs on the fake driver, and
 * CK_INCLUDE_TAGS picks subjects. */
#include "tests/device/cases.h"
#include "tests/device/program.h"

static const struct {
    const char *tag;
    void (*add)(TCase *tcase, bool is_on_gpu);
} subjects[] = {{"ipc", add_ipc_tests},           {"placement", add_placement_tests},
                {"enqueue", add_enqueue_tests},   {"ordering", add_ordering_tests},
                {"graphs", add_graph_tests},      {"process", add_process_tests},
                {"slices", add_slice_tests},      {"growth", add_growth_tests},
                {"children", add_children_tests}, {"text", add_text_tests}};

static void use_real_gpu(void) { is_real = true; }

Suite *test_suite(void) {
    Suite *suite = suite_create("device");
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        TCase *simulated = test_case(suite, "simulated"), *gpu = test_case(suite, "gpu");
        tcase_set_tags(simulated, subjects[i].tag);
        tcase_set_tags(gpu, subjects[i].tag);
        tcase_add_checked_fixture(gpu, use_real_gpu, NULL);
        subjects[i].add(simulated, false);
        subjects[i].add(gpu, true);
    }
    return suite;
}
