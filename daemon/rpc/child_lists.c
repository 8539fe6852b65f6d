#include "daemon/rpc/child_lists.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/util/error.h"

struct child_list {
    LIST_ENTRY(child_list) link;
    uint64_t number;
    struct job_parts parts;
    struct charge memory;
};

static struct child_list *find_list(const struct connection *connection, uint64_t number) {
    struct child_list *list;
    LIST_FOREACH (list, &connection->child_lists, link)
        if (list->number == number) break;
    return list;
}

static void free_list(struct connection *connection, struct child_list *list) {
    LIST_REMOVE(list, link);
    connection->child_list_count--;
    job_parts_free(&list->parts);
    charge_release(&list->memory);
    free(list);
}

static uniqd_status begin_list(struct connection *connection, uint64_t number,
                               struct child_list **out, uniqd_error *err) {
    if (!number) return error_set(err, UNIQD_E_INVALID, "a list of children needs a number");
    if (connection->child_list_count == connection->transport->max_in_flight)
        return error_set(err, UNIQD_E_LIMIT,
                         "the connection already has its limit of %u lists of children",
                         connection->child_list_count);
    struct child_list *list = calloc(1, sizeof *list);
    if (!list) return error_set(err, UNIQD_E_NOMEM, "no memory for a job's children");
    list->number = number;
    LIST_INSERT_HEAD(&connection->child_lists, list, link);
    connection->child_list_count++;
    *out = list;
    return UNIQD_OK;
}

uniqd_status child_list_add(struct request *request, const Uniqd__Children *message,
                            uniqd_error *err) {
    struct connection *connection = request->connection;
    struct child_list *list = find_list(connection, message->list);
    if (!list) TRY(begin_list(connection, message->list, &list, err));
    TRY(children_decode(message, &list->parts, err));
    const uint64_t bytes = sizeof *list + job_parts_size(&list->parts);
    TRY(charge_grow(&list->memory, charge_for(connection->user, ACCOUNT_HOST, bytes),
                    "the job's children", err));
    request_answer(request, UNIQD_OK, NULL);
    return UNIQD_OK;
}

uniqd_status child_list_take(struct connection *connection, uint64_t number, struct job_parts *out,
                             uniqd_error *err) {
    struct child_list *list = find_list(connection, number);
    if (!list)
        return error_set(err, UNIQD_E_INVALID,
                         "this connection has no list of children with the number %" PRIu64,
                         number);
    *out = list->parts;
    list->parts = (struct job_parts){0};
    free_list(connection, list);
    return UNIQD_OK;
}

void child_list_drop(struct connection *connection, uint64_t number) {
    struct child_list *list = find_list(connection, number);
    if (list) free_list(connection, list);
}

void child_lists_drop_all(struct connection *connection) {
    for (struct child_list *list = LIST_FIRST(&connection->child_lists), *next; list; list = next) {
        next = LIST_NEXT(list, link);
        free_list(connection, list);
    }
}
