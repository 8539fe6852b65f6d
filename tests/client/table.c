#include "tests/client/table.h"

#include <stdlib.h>

static const char *const cities[CITIES] = {"", "Oslo", "S\xc3\xa3o Paulo", "Os",
                                           "Llanfairpwllgwyngyll"};
enum { UNUSED_BYTES = 3 }; /* before the first text */

static bool lacks_city(uint64_t row) { return row % 11 == 7; }
static bool lacks_price(uint64_t row) { return row % 3 == 0; }
static bool is_open(uint64_t row) { return row % 7 < 2; }
static int64_t day_of(uint64_t row) { return row % 13 ? (int64_t)(row / 2) : UNIQD_NAT; }

static uniqd_array zeros(uniqd_type type, uint64_t length) {
    const size_t bytes = length * uniqd_type_size(type) + 1;
    return uniqd_view(type, memset(test_alloc(bytes), 0, bytes), length);
}

uniqd_array table_new(uint64_t length) {
    const uniqd_record pair = {4, 1, &(const uniqd_field){.type = UNIQD_I16, .count = 2}};
    const uint64_t bit_bytes = divide_up(length, 8);
    const uniqd_column columns[TABLE_COLUMNS] = {
        {"city", zeros(UNIQD_U8, UNUSED_BYTES + 8 * length + 32), zeros(UNIQD_I64, length + 1),
         zeros(UNIQD_BOOL, length)},
        {"price", zeros(UNIQD_I32, length), .missing = zeros(UNIQD_BITS, bit_bytes)},
        {"is_open", .values = zeros(UNIQD_BITS, bit_bytes)},
        {"day", .values = zeros(UNIQD_TIME, length)},
        {"position", .values = uniqd_view_records(&pair, zeros(UNIQD_I32, length).data, length)}};
    int64_t *offsets = columns[CITY].offsets.data;
    offsets[0] = UNUSED_BYTES;
    for (uint64_t i = 0; i < length; i++) {
        char *start = (char *)columns[CITY].values.data + offsets[i];
        offsets[i + 1] = offsets[i] + (stpcpy(start, cities[i % CITIES]) - start);
        ((bool *)columns[CITY].missing.data)[i] = lacks_city(i);
        ((int32_t *)columns[PRICE].values.data)[i] = (int32_t)i;
        ((uint8_t *)columns[PRICE].missing.data)[i / 8] |= !lacks_price(i) << i % 8;
        ((uint8_t *)columns[IS_OPEN].values.data)[i / 8] |= is_open(i) << i % 8;
        ((int64_t *)columns[DAY].values.data)[i] = day_of(i);
        ((int16_t *)columns[POSITION].values.data)[2 * i + 1] = (int16_t)i;
    }
    uniqd_array table;
    MUST(uniqd_zip_columns(columns, TABLE_COLUMNS, length, &table, &err));
    return table;
}

void table_free(uniqd_array table) {
    for (uint32_t i = 0; i < table.record->field_count; i++) free(table.children[i].data);
    uniqd_zip_free(table);
}

static int64_t offset_at(const uniqd_array *offsets, uint64_t index) {
    if (offsets->type == UNIQD_I32) return ((const int32_t *)offsets->data)[index];
    return ((const int64_t *)offsets->data)[index];
}

static bool has_row(const uniqd_column columns[TABLE_COLUMNS], uint64_t i, uint64_t row) {
    const char *city = cities[row % CITIES];
    const int64_t start = offset_at(&columns[CITY].offsets, i);
    return offset_at(&columns[CITY].offsets, i + 1) - start == (int64_t)strlen(city) &&
           memcmp((char *)columns[CITY].values.data + start, city, strlen(city)) == 0 &&
           ((bool *)columns[CITY].missing.data)[i] == lacks_city(row) &&
           ((int32_t *)columns[PRICE].values.data)[i] == (int32_t)row &&
           ((bool *)columns[PRICE].missing.data)[i] == lacks_price(row) &&
           ((bool *)columns[IS_OPEN].values.data)[i] == is_open(row) &&
           ((int64_t *)columns[DAY].values.data)[i] == day_of(row) &&
           ((int16_t *)columns[POSITION].values.data)[2 * i + 1] == (int16_t)row;
}

void expect_rows(uniqd_client *client, uniqd_array zip, uint64_t first, uint64_t length) {
    uniqd_array fetched;
    ck_assert_uint_eq(zip.length, length);
    MUST(uniqd_alloc_shared_like(client, zip, &fetched, &err));
    MUST(uniqd_copy(client, zip, fetched, &err));
    uniqd_column columns[TABLE_COLUMNS];
    for (uint32_t i = 0; i < TABLE_COLUMNS; i++) columns[i] = uniqd_column_at(fetched, i);
    ck_assert_str_eq(columns[POSITION].name, "position");
    ck_assert_int_eq(offset_at(&columns[CITY].offsets, 0), 0);
    uint64_t i = 0;
    while (i < length && has_row(columns, i, first + i)) i++;
    ck_assert_uint_eq(i, length);
    MUST(uniqd_free(client, fetched, &err));
}

uniqd_array column_alone(uniqd_array zip, uint32_t index) {
    uniqd_column column = uniqd_column_at(zip, index);
    column.name = NULL;
    MUST(uniqd_zip_columns(&column, 1, zip.length, &zip, &err));
    return zip;
}

void expect_answers(uniqd_client *client, uniqd_array zip, uint64_t first) {
    uint64_t passing = 0;
    for (uint64_t row = first; row < first + zip.length; row++)
        passing += row % CITIES == OSLO && !lacks_city(row) && !lacks_price(row) && is_open(row);
    uniqd_result result;
    MUST(uniqd_count_if(client, zip, uniqd_where("x.city == 'Oslo' && x.price >= 0 && x.is_open"),
                        &result, &err));
    ck_assert_uint_eq(result.count, passing);
    const uniqd_array city = column_alone(zip, CITY);
    MUST(uniqd_distinct_count(client, city, &result, &err));
    ck_assert_uint_eq(result.count, CITIES + 1);
    uniqd_zip_free(city);
}
