/* The daemon as an administrator and systemd see it. */
#include "tests/service/cases.h"
#include "tests/service/supervisor.h"

Suite *test_suite(void) {
    Suite *suite = suite_create("service");
    add_cgroup_tests(test_case(suite, "cgroups"));
    add_configuration_tests(test_case(suite, "configuration"));
    add_group_tests(test_case(suite, "groups"));
    add_hangup_tests(test_case(suite, "hangups"));
    add_logging_tests(test_case(suite, "logging"));
    add_reloading_tests(test_case(suite, "reloading"));
    add_scrape_tests(test_case(suite, "scrapes"));
    add_supervised_tests(test_case(suite, "supervised"));
    TCase *real = test_case(suite, "gpu");
    add_confined_tests(test_case(suite, "confined"), real);
    add_gpu_change_tests(test_case(suite, "gpu-changes"), real);
    add_idle_gpu_tests(test_case(suite, "idle-gpus"), real);
    add_shared_gpu_tests(test_case(suite, "shared-gpus"), real);
    return suite;
}
