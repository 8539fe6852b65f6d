#include "client/cli/table/builder.h"

#include <math.h>
#include <pthread.h>

#include "client/cli/table/plain_number.h"
#include "client/cli/table/utf8.h"
#include "proto/model/names.h"
#include "proto/util/base.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is the low bytes of a word");

enum { SHORT_TEXT = 32, CACHE_LINE = 64 };

/* Traits */

/* A piece gets here once for each trait that is new to its column, which is seldom. */
static void record_traits(struct column_builder *builder, uint32_t traits, struct cell cell) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    for (; traits; traits &= traits - 1) {
        struct cell *first = &builder->first[__builtin_ctz(traits)];
        if (!first->start || cell.start < first->start) *first = cell;
    }
    pthread_mutex_unlock(&lock);
}

static inline void note_traits(struct column_builder *builder, uint32_t *seen, uint32_t traits,
                               struct cell cell) {
    if (!(traits & ~*seen)) return;
    record_traits(builder, traits & ~*seen, cell);
    *seen |= traits;
}

static void collect_traits(struct column_builder *builder) {
    for (unsigned trait = 0; trait < TRAITS; trait++)
        if (builder->first[trait].start) builder->traits |= UINT32_C(1) << trait;
}

static inline struct cell_span span_at(const struct column_piece *piece, size_t row) {
    return scan_column(piece->scan, piece->which)[row];
}

static inline struct cell cell_at(const struct column_piece *piece, size_t row) {
    return span_cell(piece->scan->start, span_at(piece, row));
}

static void classify(struct column_builder *builder, const struct column_piece *piece) {
    uint32_t seen = builder->traits;
    for (uint32_t row = 0; row < piece->scan->rows; row++) {
        if (is_text_for_good(seen | builder->other_traits, &builder->hints)) return;
        const struct cell cell = cell_at(piece, row);
        struct cell_value value;
        note_traits(builder, &seen, value_parse(cell, &builder->target.spelling, &value), cell);
    }
}

void builder_sample(struct column_builder *builder, const struct column_piece *piece) {
    enum { VOTERS = 100 };
    builder->target = builder_due_type(builder);
    classify(builder, piece);
    collect_traits(builder);
    builder->votes = 0;
    if (!(builder->traits & HAS(WORD))) return;
    for (uint32_t row = 0, voters = 0; row < piece->scan->rows && voters < VOTERS; row++) {
        const int vote = cell_vote(cell_at(piece, row), NULL);
        builder->votes += vote;
        voters += vote != 0;
    }
}

/* Numbers, booleans and times */

static bool as_integer(const struct parsed_number *number, uniqd_type type, uint64_t *bits) {
    const bool is_signed = type_kind(type) == KIND_SIGNED;
    const uint64_t largest =
        type == UNIQD_BOOL ? 1 : UINT64_MAX >> (64 - 8 * type_size(type) + is_signed);
    uint64_t magnitude;
    if (!number_magnitude(number, &magnitude)) return false;
    *bits = number->negative ? -magnitude : magnitude;
    return magnitude <= (!number->negative ? largest : is_signed ? largest + 1 : 0);
}

static bool as_float(double real, uniqd_type type, uint64_t *bits) {
    const float narrow = (float)real;
    if (type == UNIQD_F64) memcpy(bits, &real, sizeof real);
    else memcpy(bits, &narrow, sizeof narrow);
    return type == UNIQD_F64 || !isinf(narrow) || isinf(real);
}

static void mark_missing(struct column_builder *builder, uint64_t row) {
    builder->missing[row] = true;
    if (!atomic_load_explicit(&builder->has_missing, memory_order_relaxed))
        builder->has_missing = true;
}

/* Returns its traits. What a cell of another kind leaves is not used, as the type will change. */
static uint32_t store_value(struct column_builder *builder, struct cell cell, uint64_t row) {
    const struct column_type *target = &builder->target;
    struct cell_value value;
    const uint32_t traits = value_parse(cell, &target->spelling, &value);
    char *values = builder->column.memory.start;
    if (target->type == UNIQD_TIME) {
        int64_t count = INT64_MIN;
        if (traits & (target->spelling.by_format ? HAS(FORMATTED) : HAS(TIME)))
            timestamp_count(&value.timestamp, target->unit, &count);
        memcpy(values + row * sizeof count, &count, sizeof count);
        return traits;
    }
    const bool is_float = type_kind(target->type) == KIND_FLOAT;
    if (!(traits & (HAS(NUMBER) | HAS(BOOLEAN) | (is_float ? HAS(NAN) : 0)))) {
        mark_missing(builder, row);
        return traits;
    }
    uint64_t bits = 0;
    const bool fits = is_float ? as_float(value.real, target->type, &bits)
                               : as_integer(&value.number, target->type, &bits);
    memcpy(values + row * type_size(target->type), &bits, type_size(target->type));
    return traits | (fits || !builder->hints.type ? 0 : HAS(UNFIT));
}

/* A shortcut for plain numbers, in a column whose traits they can no longer change. Two short loops
 * let the processor work on more cells at once than a long one. */
static inline VECTORIZED __attribute__((always_inline)) void
store_plain(struct column_builder *builder, const struct column_piece *piece, char decimal) {
    enum { BATCH = 128 };
    const struct scan scan = *piece->scan;
    const struct cell_span *span = scan_column(&scan, piece->which);
    const char *limit = scan.dialect->text.start;
    int64_t *values = (int64_t *)builder->column.memory.start + piece->first_row;
    uint32_t seen = builder->traits;
    for (size_t first = 0; first < scan.rows; first += BATCH) {
        const size_t count = MIN(scan.rows - first, BATCH);
        const bool may_be_negative = seen & HAS(NEGATIVE), may_be_large = seen & HAS(NO_DOUBLE);
        const bool knows_mark = seen & HAS(POINT) << (decimal == ',');
        const bool is_unsure = seen & HAS(UNSURE_POINT) << (decimal == ',');
        struct plain_number numbers[BATCH];
        for (size_t i = 0; i < count; i++, span++)
            if (!plain_parse(span_cell(scan.start, *span), limit, decimal, may_be_negative,
                             &numbers[i]))
                numbers[i] = (struct plain_number){.digits = UINT64_MAX}; /* too large for either */
        for (size_t i = 0, row = first; i < count; i++, row++) {
            const bool is_stored =
                decimal ? (knows_mark || plain_shows_no_mark(numbers[i], is_unsure)) &&
                              plain_real(numbers[i], (double *)values + row)
                        : plain_integer(numbers[i], may_be_large, values + row);
            if (__builtin_expect(is_stored, true)) continue;
            const struct cell cell = cell_at(piece, row);
            note_traits(builder, &seen, store_value(builder, cell, piece->first_row + row), cell);
        }
    }
}

VECTORIZED static void store_numbers(struct column_builder *builder,
                                     const struct column_piece *piece) {
    if (builder->target.type == UNIQD_I64) store_plain(builder, piece, 0);
    else if (builder->target.spelling.decimal == '.') store_plain(builder, piece, '.');
    else store_plain(builder, piece, ',');
}

static bool takes_shortcut(const struct column_builder *builder) {
    const uniqd_type type = builder->target.type;
    if (!has_vectors() || !(builder->traits & HAS(NUMBER))) return false;
    if (builder->hints.date_format && !(builder->traits & HAS(UNFORMATTED))) return false;
    return type == UNIQD_I64 || type == UNIQD_F64;
}

/* Returns its traits, or 0 for what is not plainly a time. No number or word can be one. */
static inline uint32_t store_time(const struct column_type *target, struct cell cell, int64_t *to) {
    enum { NEAR_DAYS = INT64_MAX / 1000000000 / DAY_SECONDS };
    if (target->unit == IN_DAYS && timestamp_parse_day(cell, to) && llabs(*to) < NEAR_DAYS)
        return HAS(TIME) | HAS(LOCAL);
    struct timestamp time;
    if (!timestamp_parse(cell, &time) &&
        !timestamp_parse_any(cell, target->spelling.day_first, &time))
        return 0;
    return timestamp_count(&time, target->unit, to) ? HAS(TIME) | time_traits(&time) : 0;
}

/* Tries each cell first as the time or the boolean that it should be. */
static void store_values(struct column_builder *builder, const struct column_piece *piece) {
    const struct scan scan = *piece->scan;
    const struct cell_span *span = scan_column(&scan, piece->which);
    const uniqd_type expected = builder->hints.date_format ? UNIQD_NO_TYPE : builder->target.type;
    void *values = builder->column.memory.start;
    uint32_t seen = builder->traits;
    const uint64_t end_row = piece->first_row + scan.rows;
    for (uint64_t row = piece->first_row; row < end_row; row++, span++) {
        const struct cell cell = span_cell(scan.start, *span);
        uint32_t traits = 0;
        bool truth;
        if (expected == UNIQD_TIME) {
            traits = store_time(&builder->target, cell, (int64_t *)values + row);
        } else if (expected == UNIQD_BOOL && boolean_parse(cell, &truth)) {
            ((bool *)values)[row] = truth;
            traits = HAS(BOOLEAN);
        }
        note_traits(builder, &seen, traits ? traits : store_value(builder, cell, row), cell);
    }
}

/* Text */

uint64_t piece_text_bytes(const struct column_piece *piece) {
    uint64_t bytes = 0, quotes = 0;
    for (uint32_t row = 0; row < piece->scan->rows; row++) bytes += span_at(piece, row).bytes;
    for (uint32_t row = 0; piece->scan->may_have_escapes && row < piece->scan->rows; row++) {
        const struct cell cell = cell_at(piece, row);
        if (!span_at(piece, row).is_quoted) continue;
        for (const char *at = cell.start; at < cell.end; at++) quotes += *at == '"';
    }
    return bytes - quotes / 2;
}

/* Cells that are UTF-8 together are so apart, unless a character runs on from one to the next. */
static bool has_good_text(const struct column_builder *builder, const struct column_piece *piece) {
    const char *start = builder->column.memory.start + piece->first_byte;
    const struct cell text = {start, start + piece->bytes};
    if (is_ascii(text)) return true;
    bool runs_on = false;
    for (uint32_t row = 0; row < piece->scan->rows; row++) {
        const struct cell cell = cell_at(piece, row);
        runs_on |= cell_bytes(cell) && continues_character(*cell.start);
    }
    return !runs_on && is_utf8(text);
}

static void check_text(struct column_builder *builder, const struct column_piece *piece) {
    if (has_good_text(builder, piece)) return;
    for (uint32_t row = 0; row < piece->scan->rows; row++) {
        if (!find_bad_byte(cell_at(piece, row))) continue;
        record_traits(builder, HAS(NOT_UTF8), cell_at(piece, row));
        return;
    }
}

static void store_text(struct column_builder *builder, const struct column_piece *piece) {
    const struct scan scan = *piece->scan;
    const struct cell_span *spans = scan_column(&scan, piece->which);
    const char *limit = scan.dialect->text.end;
    const bool is_wide = builder->column.offset_type == UNIQD_U64;
    char *values = builder->column.memory.start, *offsets = builder->offsets;
    char *to = values + piece->first_byte, *end = to + piece->bytes;
    const uint64_t end_row = piece->first_row + scan.rows;
    for (uint64_t row = piece->first_row; row < end_row; row++, spans++) {
        const struct cell_span span = *spans;
        const struct cell cell = span_cell(scan.start, span);
        if (scan.may_have_escapes && span.is_quoted) {
            to = unescape(cell, to);
        } else {
            /* A copy of a fixed size has no branches. The next cell overwrites the excess. */
            if (span.bytes <= SHORT_TEXT && end - to >= SHORT_TEXT &&
                limit - cell.start >= SHORT_TEXT)
                memcpy(to, cell.start, SHORT_TEXT);
            else memcpy(to, cell.start, span.bytes);
            to += span.bytes;
            if (!span.bytes && !span.is_quoted) mark_missing(builder, row);
        }
        if (is_wide) ((uint64_t *)offsets)[row + 1] = (uint64_t)(to - values);
        else ((uint32_t *)offsets)[row + 1] = (uint32_t)(to - values);
    }
    check_text(builder, piece);
}

/* Passes */

uniqd_status builder_start(struct column_builder *builder, const struct dialect *dialect,
                           struct column_size expected, struct column_size room, uniqd_error *err) {
    struct table_column *column = &builder->column;
    memory_release(&column->memory);
    *column = (struct table_column){
        .offset_type = cell_bytes(dialect->text) > UINT32_MAX ? UNIQD_U64 : UNIQD_U32};
    builder->target = builder_due_type(builder);
    builder->has_missing = false;
    builder->expected = expected;
    builder->room = room;
    const bool is_text = builder->target.type == UNIQD_TEXT;
    const uint64_t offsets =
        round_up(is_text ? room.bytes : room.rows * type_size(builder->target.type), CACHE_LINE);
    const uint64_t missing =
        offsets + (is_text ? (room.rows + 1) * type_size(column->offset_type) : 0);
    /* Linux aligns only whole huge pages, and else gives the first rows small ones. */
    const uint64_t bytes = missing + room.rows;
    TRY(memory_reserve(bytes < BYTES_PER_THREAD ? bytes : round_up(bytes, HUGE_PAGE_BYTES),
                       &column->memory, err));
    builder->offsets = column->memory.start + offsets;
    builder->missing = (bool *)column->memory.start + missing;
    return UNIQD_OK;
}

/* Of a part whose items have that size. */
static struct page_span next_span(char *part, size_t size, uint64_t first, double count,
                                  uint64_t capacity) {
    first = MIN(first, capacity);
    return (struct page_span){part + first * size, MIN((uint64_t)count, capacity - first) * size};
}

void builder_next_spans(const struct column_builder *builder, struct column_size done, double share,
                        struct page_span out[COLUMN_SPANS]) {
    const struct table_column *column = &builder->column;
    const bool is_text = builder->target.type == UNIQD_TEXT;
    out[0] = out[1] = (struct page_span){0};
    if (column->memory.is_file) return;
    out[0] = next_span(is_text ? builder->offsets : column->memory.start,
                       type_size(is_text ? column->offset_type : builder->target.type), done.rows,
                       share * (double)builder->expected.rows, builder->room.rows);
    if (is_text)
        out[1] = next_span(column->memory.start, 1, done.bytes,
                           share * (double)builder->expected.bytes, builder->room.bytes);
}

void builder_add(struct column_builder *builder, const struct column_piece *piece) {
    if (!piece->scan->rows) return;
    const bool is_text = builder->target.type == UNIQD_TEXT;
    const bool fits = piece->first_row + piece->scan->rows <= builder->room.rows &&
                      piece->first_byte + piece->bytes <= builder->room.bytes;
    if (!fits || is_text) classify(builder, piece);
    if (!fits) return;
    if (is_text) store_text(builder, piece);
    else if (takes_shortcut(builder)) store_numbers(builder, piece);
    else store_values(builder, piece);
}

bool builder_finish(struct column_builder *builder, struct column_size size) {
    collect_traits(builder);
    const struct column_type due = builder_due_type(builder);
    if (!types_agree(&due, &builder->target) || size.rows > builder->room.rows ||
        size.bytes > builder->room.bytes)
        return false;
    builder->target = due;
    struct table_column *column = &builder->column;
    column->type = due.type;
    column->code = due.type == UNIQD_TIME ? resolution_code(due.unit) : "";
    column->has_zone =
        due.type == UNIQD_TIME && (builder->traits | builder->other_traits) & HAS(ZONED);
    column->length = size.rows;
    column->values = column->memory.start;
    column->text_bytes = size.bytes;
    column->offsets = due.type == UNIQD_TEXT ? builder->offsets : NULL;
    column->missing = builder->has_missing ? builder->missing : NULL;
    return true;
}
