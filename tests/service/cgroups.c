/* The limits of control groups, from a tree of files in the kernel's formats. */
#include <libgen.h>

#include "daemon/util/paths.h"
#include "proto/util/cgroup.h"
#include "tests/service/cases.h"
#include "tests/service/supervisor.h"

#define NONE UINT64_MAX

static const struct {
    const char *membership;
    const char *files[4][2]; /* under /sys/fs/cgroup */
    struct {
        uint64_t memory_bytes, cores;
    } limits;
} trees[] = {
    {"0::/a/b\n", {{"a/b/memory.max", "max\n"}, {"a/b/cpu.max", "max 100000\n"}}, {NONE, NONE}},
    {"0::/a/b\n", {{"a/b/memory.max", "900\n"}, {"a/b/cpu.max", "150000 100000\n"}}, {900, 2}},
    {"0::/a/b\n",
     {{"a/b/memory.max", "900\n"}, {"a/memory.max", "800\n"}, {"a/c/memory.max", "1\n"}},
     {800, NONE}},
    {"0::/a\n", {{"a/memory.max", "900\n"}, {"a/memory.high", "700\n"}}, {700, NONE}},
    {"0::/\n", {{"memory.max", "600\n"}, {"cpu.max", "1000 100000\n"}}, {600, 1}},
    {"4:memory:/a\n3:cpu,cpuacct:/a\n0::/\n",
     {{"memory/a/memory.limit_in_bytes", "500\n"},
      {"cpu,cpuacct/a/cpu.cfs_quota_us", "300000\n"},
      {"cpu,cpuacct/a/cpu.cfs_period_us", "100000\n"}},
     {500, 3}},
    {"4:memory:/not/mounted\n3:cpu:/\n",
     {{"memory/memory.limit_in_bytes", "400\n"},
      {"cpu/cpu.cfs_quota_us", "-1\n"},
      {"cpu/cpu.cfs_period_us", "100000\n"}},
     {400, NONE}},
};

static void write_in(const struct path *folder, const char *name, const char *text) {
    const struct path path = path_join(folder->text, name);
    struct path parent = path;
    ck_assert_int_eq(make_dirs(dirname(parent.text), 0700, NULL), UNIQD_OK);
    test_write_file(path.text, text, strlen(text));
}

START_TEST(the_lowest_limit_above_the_process_counts) {
    const struct path root = test_folder(), groups = path_join(root.text, "sys/fs/cgroup");
    write_in(&root, "proc/self/cgroup", trees[_i].membership);
    for (const char *const(*file)[2] = trees[_i].files; **file; file++)
        write_in(&groups, (*file)[0], (*file)[1]);
    ck_assert_uint_eq(cgroup_memory_limit(root.text), trees[_i].limits.memory_bytes);
    ck_assert_uint_eq(cgroup_core_limit(root.text), trees[_i].limits.cores);
}
END_TEST

void add_cgroup_tests(TCase *tcase) {
    test_add_rows(tcase, the_lowest_limit_above_the_process_counts, trees);
}
