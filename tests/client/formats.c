/* Stored files as a program reads them. The samples of format 1 were written by uniqctl and the
 * Python package as they were before format 2. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/named.h"

/* A daemon that has the sample as the array "a". */
static struct client_fixture serve(const char *sample, int machine) {
    const struct client_fixture fixture = open_machine(machine);
    char name[64];
    snprintf(name, sizeof name, "arrays/%u-61.uqa", getuid());
    size_t size;
    char *bytes = test_read_file(path_join(SAMPLES, sample).text, &size);
    test_write_file(path_join(fixture.daemon->state_dir.text, name).text, bytes, size);
    free(bytes);
    test_daemon_restart(fixture.daemon);
    return fixture;
}

static void print_value(FILE *to, const uniqd_column *column, uint64_t row) {
    const uniqd_array value = uniqd_subarray(column->values, row, 1);
    const int32_t *offsets = column->offsets.data;
    int64_t number = 0;
    if (column->missing.type && ((const bool *)column->missing.data)[row]) {
        fputs("?", to);
    } else if (offsets) {
        for (int32_t i = offsets[row]; i < offsets[row + 1]; i++)
            fputc(((const char *)column->values.data)[i] ?: '0', to);
    } else {
        memcpy(&number, value.data, uniqd_element_size(value));
        if (number == UNIQD_NAT) fputs("NaT", to);
        else fprintf(to, "%lld", (long long)number);
    }
}

/* Each column as NAME:TYPE[UNIT]=VALUE,VALUE; */
static char *print_member(uniqd_client *client, const uniqd_member *member) {
    uniqd_array fetched;
    MUST(uniqd_alloc_shared_like(client, member->array, &fetched, &err));
    MUST(uniqd_copy(client, member->array, fetched, &err));
    char *text;
    FILE *to = open_memstream(&text, &(size_t){0});
    for (uint32_t i = 0; i < uniqd_column_count(fetched); i++) {
        const uniqd_column column = uniqd_column_at(fetched, i);
        const uniqd_time_unit unit = member->units[i];
        fprintf(to, "%s:%s", column.name ? column.name : "",
                uniqd_type_name(column.offsets.type ? UNIQD_TEXT : column.values.type));
        if (unit.base)
            fprintf(to, "[%u%s%s]", unit.multiple, uniqd_time_base_name(unit.base),
                    unit.has_zone ? " UTC" : "");
        for (uint64_t row = 0; row < fetched.length; row++) {
            fputc(row ? ',' : '=', to);
            print_value(to, &column, row);
        }
        fputc(';', to);
    }
    fputs(member->note, to);
    fclose(to);
    return text;
}

static const struct {
    const char *sample, *member, *printed;
} members[] = {
    {"format-1-table.uqa", "city", ":text=Oslo,São Paulo,,Oslo;"},
    {"format-1-table.uqa", "day", ":time[1D]=19727,NaT,NaT,-1;"},
    {"format-1-table.uqa", "n", ":i64=1,2,3,4;"},
    {"format-1-rows.uqa", "",
     "day:time[1D]=19727,NaT,NaT,-1;city:text=Oslo,São Paulo,,Oslo;n:i64=1,2,3,4;"},
    {"format-1-python.uqa", "spans", ":duration[1s]=1,1,-3;"},
    {"format-1-python.uqa", "bytes", ":text=Oslo,a0b,,\xff;"},
    {"format-1-python.uqa", "words", ":text=Os,São,,😀€;"},
    {"format-1-python.uqa", "records",
     "id:i16=7,8;tags.0:text=a,;tags.1:text=bc,d;name:text=é€,x;at:time[25ms]=4,-4;"
     "raw:record=1,512;,S2,U2,M8[25ms],V2"},
    {"format-2.uqa", "table", "city:text=Oslo,?,;at:time[1us UTC]=5,NaT,-5;n:i16=?,2,3;"},
    {"format-2.uqa", "plain", ":i64=9;M8[D]"},
};

START_TEST(a_sample_reads_as_text_and_times) {
    const struct client_fixture fixture = serve(members[_i].sample, TEST_UNIX);
    uniqd_named *named = look_up(fixture.client, "a");
    char *printed = print_member(fixture.client, uniqd_named_member(named, members[_i].member));
    ck_assert_str_eq(printed, members[_i].printed);
    free(printed);
    uniqd_named_free(named);
    fixture_close(fixture);
}
END_TEST

START_TEST(jobs_on_format_1_follow_the_rules_of_format_2) {
    const struct client_fixture fixture = serve("format-1-table.uqa", _i ? MACHINES - 1 : TEST_TCP);
    uniqd_named *named = look_up(fixture.client, "a");
    const uniqd_array day = uniqd_named_member(named, "day")->array;
    uniqd_result result;
    MUST(uniqd_unique_count(fixture.client, day, &result, &err));
    ck_assert_uint_eq(result.count, 4);
    MUST(uniqd_count_if(fixture.client, uniqd_named_member(named, "city")->array,
                        uniqd_where("x == 'Oslo'"), &result, &err));
    ck_assert_uint_eq(result.count, 2);

    /* Stored again, in format 2, it is the same to a view. */
    MUST(uniqd_put_members(fixture.client, "a", named->members, 3, UNIQD_PRIVATE, &err));
    for (size_t i = 0; i < 2; i++) {
        char *printed = print_member(fixture.client, &named->members[i]);
        ck_assert_str_eq(printed, members[i].printed);
        free(printed);
    }
    uniqd_named_free(named);
    fixture_close(fixture);
}
END_TEST

START_TEST(stored_offsets_that_do_not_rise_are_damage) {
    const struct client_fixture fixture = serve("format-2.uqa", TEST_UNIX);
    uniqd_named *named = look_up(fixture.client, "a");
    const uniqd_array zip = uniqd_named_member(named, "bad")->array;
    uniqd_array fetched;
    MUST(uniqd_alloc_shared_like(fixture.client, zip, &fetched, &err));
    EXPECT(uniqd_copy(fixture.client, zip, fetched, &err), UNIQD_E_DAMAGED, "offset 1 is 1000000");
    EXPECT(uniqd_distinct_count(fixture.client, zip, &(uniqd_result){0}, &err), UNIQD_E_INVALID,
           "offsets");
    uniqd_named_free(named);
    fixture_close(fixture);
}
END_TEST

void add_format_tests(TCase *tcase) {
    test_add_rows(tcase, a_sample_reads_as_text_and_times, members);
    tcase_add_loop_test(tcase, jobs_on_format_1_follow_the_rules_of_format_2, 0, 2);
    tcase_add_test(tcase, stored_offsets_that_do_not_rise_are_damage);
}
