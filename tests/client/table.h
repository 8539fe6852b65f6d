/* A table whose every cell follows from its row's number, in all the forms that a column takes. */
#pragma once

#include "tests/client/fixture.h"

enum { CITY, PRICE, IS_OPEN, DAY, POSITION, TABLE_COLUMNS };
enum { CITIES = 5, OSLO = 1 };

/* In host memory: "city" is text with a mask, "price" i32 with validity bits, "is_open" bits, "day"
 * a time, and "position" two i16. Pairs with table_free(). */
uniqd_array table_new(uint64_t length);
void table_free(uniqd_array table);

/* Fetches a zip, and requires the table's rows from that one on. */
void expect_rows(uniqd_client *client, uniqd_array zip, uint64_t first, uint64_t length);

/* One column as an input, where it is x. End it with uniqd_zip_free(). */
uniqd_array column_alone(uniqd_array zip, uint32_t index);

/* Runs jobs on a zip that has those rows, and requires their answers. */
void expect_answers(uniqd_client *client, uniqd_array zip, uint64_t first);
