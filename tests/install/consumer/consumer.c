/* A program that has only the installed files. */
#include <inttypes.h>
#include <stdio.h>
#include <uniqd.h>
#include <uniqd/fields.h>

int main(void) {
    int32_t values[] = {4, 4, 5, 5, 5, 4}, expected[] = {4, 5, 4};
    const uniqd_array all = uniqd_view(UNIQD_I32, values, 6);
    const uniqd_predicate odd = {.text = "x % 2 == 1"};
    uniqd_client *client = NULL;
    uniqd_result counted, kept, compared;
    uniqd_error err;
    const bool failed = uniqd_connect(NULL, &client, &err) ||
                        uniqd_count_if(client, all, odd, &counted, &err) ||
                        uniqd_unique(client, all, &kept, &err) ||
                        uniqd_equal(client, uniqd_view(UNIQD_I32, values, kept.count),
                                    uniqd_view(UNIQD_I32, expected, 3), &compared, &err);
    if (failed) fprintf(stderr, "%s\n", err.message);
    else
        printf("odd %" PRIu64 ", kept %" PRIu64 ", equal %d, in the daemon %d\n", counted.count,
               kept.count, compared.equal, kept.ran_on == UNIQD_ON_CPU);
    uniqd_close(client);
    return failed;
}
