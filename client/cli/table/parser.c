#include "client/cli/table/parser.h"

#include <stdlib.h>
#include <uniqd.h>
#include <unistd.h>

#include "kernels/cpu/spin.h"
#include "proto/util/base.h"

/* A chunk and its spans stay in a core's cache. */
enum { CHUNK_BYTES = 256 << 10, SAMPLE_BYTES = 32 << 10, SLACK = 256 };

/* A pass goes in rounds, and before each the pages that it should fill are faulted in. This is the
 * most of them, and so the most that a wrong estimate wastes. */
enum { ROUND_BYTES = 128 * MIB };

/* The second pass knows the types, and the third the size of what has become text. */
enum { MOST_PASSES = 3 };

struct parse_pass {
    const struct dialect *dialect;
    struct column_builder **builders;
    unsigned count, *wanted, threads;
    uint64_t chunks, round_end;
    struct page_span *spans; /* COLUMN_SPANS for each */
    _Alignas(64) _Atomic uint64_t taken;
    _Atomic uint64_t mapped; /* page tables of the text */

    /* The rest is for the thread whose chunk has the turn. */
    _Alignas(
        64) _Atomic uint64_t turn; /* twice that chunk's number, and 1 more while it is taken */
    const char *next;
    uint64_t rows, *text_bytes;
    struct odd_rows odd[ODDITIES];
    uniqd_status status;
    uniqd_error *err;
};

struct worker {
    uint64_t chunk;
    const char *stop; /* the chunk's end */
    bool is_scanned, is_placed;
    struct scan scan;
    struct column_piece *pieces;
};

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for its columns");
}

static uniqd_status scan_chunk(const struct parse_pass *pass, struct worker *worker,
                               const char *start, uniqd_error *err) {
    if (!worker->pieces && !(worker->pieces = calloc(pass->count, sizeof *worker->pieces)))
        return no_memory(err);
    TRY(scan_rows(&worker->scan, start, worker->stop, err));
    for (unsigned i = 0; i < pass->count; i++) {
        struct column_piece *piece = &worker->pieces[i];
        *piece = (struct column_piece){&worker->scan, .which = i};
        if (pass->builders[i]->target.type == UNIQD_TEXT) piece->bytes = piece_text_bytes(piece);
    }
    return UNIQD_OK;
}

static void place_chunk(struct parse_pass *pass, struct worker *worker) {
    const struct scan *scan = &worker->scan;
    for (unsigned i = 0; i < pass->count; i++) {
        worker->pieces[i].first_row = pass->rows;
        worker->pieces[i].first_byte = pass->text_bytes[i];
        pass->text_bytes[i] += worker->pieces[i].bytes;
    }
    for (unsigned i = 0; i < ODDITIES; i++) {
        if (!pass->odd[i].count) pass->odd[i].first = scan->odd[i].first;
        pass->odd[i].count += scan->odd[i].count;
    }
    pass->rows += scan->rows;
    pass->next = scan->next;
}

/* Scans from the chunk's first line end, which is a guess at where a row starts. */
static void scan_ahead(const struct parse_pass *pass, struct worker *worker, uint64_t chunk) {
    const char *start = pass->dialect->data + chunk * CHUNK_BYTES;
    struct cell rest = {start - (chunk > 0),
                        start + MIN(pass->dialect->text.end - start, CHUNK_BYTES)};
    if (chunk) take_line(&rest);
    worker->chunk = chunk;
    worker->stop = rest.end;
    worker->is_scanned = scan_chunk(pass, worker, rest.start, NULL) == UNIQD_OK;
}

/* For a chunk whose turn has come. Does nothing if another thread was first. */
static void take_turn(struct parse_pass *pass, struct worker *worker) {
    uint64_t open = 2 * worker->chunk;
    if (!atomic_compare_exchange_strong(&pass->turn, &open, open + 1)) return;
    if (pass->status == UNIQD_OK && (!worker->is_scanned || worker->scan.start != pass->next))
        pass->status = scan_chunk(pass, worker, pass->next, pass->err);
    worker->is_placed = pass->status == UNIQD_OK;
    if (worker->is_placed) place_chunk(pass, worker);
    else pass->taken = pass->round_end;
    pass->turn = open + 2;
}

static void store_chunk(const struct parse_pass *pass, struct worker *worker) {
    for (unsigned i = 0; worker->is_placed && i < pass->count; i++)
        builder_add(pass->builders[i], &worker->pieces[i]);
    worker->is_placed = false;
}

/* Gives the chunk whose turn it is, which is an earlier one only if that is overdue. It spins, as
 * a thread that gave up its core would be late for its own turn. */
static uint64_t await_turn(const struct parse_pass *pass, uint64_t chunk, uint64_t patience_us) {
    enum { NAP_US = 100 };
    uint64_t seen = pass->turn, since = now_us();
    for (uint64_t turn; (turn = pass->turn) < 2 * chunk; seen = turn) {
        if (turn != seen) since = now_us();
        else if (now_us() - since <= patience_us) spin_pause();
        else if (turn % 2) usleep(NAP_US);
        else return turn / 2;
    }
    return chunk;
}

/* A thread that has lost its core would hold up all the others. So they scan its chunk too, once
 * they have waited for as long as their own took. */
static void parse_chunk(struct parse_pass *pass, struct worker *own, struct worker *spare,
                        uint64_t chunk) {
    const uint64_t start_us = now_us();
    scan_ahead(pass, own, chunk);
    const uint64_t patience_us = now_us() - start_us;
    for (uint64_t due; (due = await_turn(pass, chunk, patience_us)) < chunk;) {
        store_chunk(pass, spare);
        scan_ahead(pass, spare, due);
        take_turn(pass, spare);
    }
    take_turn(pass, own);
    store_chunk(pass, own);
    store_chunk(pass, spare);
}

/* Neighbouring chunks share a page table, and threads that fault there queue for its lock while the
 * others wait for their turn. So each table is filled ahead of the chunks, by one thread. */
static void map_ahead(struct parse_pass *pass) {
    enum { FAULT_AROUND_BYTES = 64 << 10 };
    if (pass->mapped >= pass->taken * CHUNK_BYTES / PAGE_TABLE_BYTES + pass->threads) return;
    const volatile char *data = pass->dialect->data;
    const uint64_t next = ++pass->mapped * PAGE_TABLE_BYTES - (uintptr_t)data % PAGE_TABLE_BYTES;
    const uint64_t end = MIN(next, (uint64_t)(pass->dialect->text.end - pass->dialect->data));
    for (uint64_t at = next - MIN(next, PAGE_TABLE_BYTES); at < end; at += FAULT_AROUND_BYTES)
        (void)data[at];
}

static void release_worker(struct worker *worker) {
    scan_release(&worker->scan);
    free(worker->pieces);
}

static void parse_chunks(void *context, uint64_t first, uint64_t end) {
    struct parse_pass *pass = context;
    struct worker own = {.scan = {pass->dialect, pass->wanted, .count = pass->count}}, spare = own;
    for (;;) {
        map_ahead(pass);
        const uint64_t chunk = pass->taken++;
        if (chunk >= pass->round_end) break;
        parse_chunk(pass, &own, &spare, chunk);
    }
    release_worker(&own);
    release_worker(&spare);
}

static uint64_t extrapolate(const struct scan *sample, uint64_t amount) {
    const struct dialect *dialect = sample->dialect;
    if (sample->next == dialect->text.end) return amount;
    const double whole = (double)(dialect->text.end - dialect->data);
    return (uint64_t)(whole * (double)amount / (double)(sample->next - sample->start));
}

/* Room that is not used is never touched, and too little costs a pass. */
static uint64_t room_for(const struct dialect *dialect, uint64_t expected) {
    return MIN(expected + expected / 2, (uint64_t)(dialect->text.end - dialect->data)) + SLACK;
}

/* Types and sizes are estimated from the first rows, and one pass nearly always confirms them. */
static uniqd_status start_from_sample(struct parse_pass *pass, struct scan *sample,
                                      uniqd_error *err) {
    const struct dialect *dialect = pass->dialect;
    TRY(scan_rows(sample, dialect->data,
                  dialect->data + MIN(dialect->text.end - dialect->data, SAMPLE_BYTES), err));
    for (unsigned i = 0; i < pass->count; i++) {
        const struct column_piece piece = {sample, .which = i};
        builder_sample(pass->builders[i], &piece);
        const struct column_size expected = {extrapolate(sample, sample->rows),
                                             extrapolate(sample, piece_text_bytes(&piece))};
        const struct column_size room = {room_for(dialect, expected.rows),
                                         room_for(dialect, expected.bytes)};
        TRY(builder_start(pass->builders[i], dialect, expected, room, err));
    }
    return UNIQD_OK;
}

static struct column_size size_so_far(const struct parse_pass *pass, unsigned column) {
    return (struct column_size){pass->rows, pass->text_bytes[column]};
}

/* Lists in the pass the memory that so many more chunks should fill, and gives its size. */
static uint64_t list_spans(struct parse_pass *pass, uint64_t chunks) {
    for (unsigned i = 0; i < pass->count; i++)
        builder_next_spans(pass->builders[i], size_so_far(pass, i),
                           (double)chunks / (double)pass->chunks,
                           pass->spans + (size_t)i * COLUMN_SPANS);
    uint64_t bytes = 0;
    for (unsigned i = 0; i < pass->count * COLUMN_SPANS; i++) bytes += pass->spans[i].bytes;
    return bytes;
}

static void touch_pages(void *spans, uint64_t first, uint64_t end) {
    spans_touch(spans, first, end, HUGE_PAGE_BYTES);
}

static void run_round(struct parse_pass *pass, uint64_t first, uint64_t chunks) {
    const uint64_t threads = MIN(pass->threads, chunks);
    if (threads > 1 && list_spans(pass, chunks) >= HUGE_PAGE_BYTES)
        uniqd_parallel_for(spans_page_count(pass->spans, pass->count * COLUMN_SPANS), 1,
                           touch_pages, pass->spans);
    pass->taken = first;
    pass->round_end = first + chunks;
    uniqd_parallel_for(threads, 1, parse_chunks, pass);
}

static uniqd_status run_pass(struct parse_pass *pass, uniqd_error *err) {
    TRY(uniqd_thread_count(&pass->threads, err));
    pass->mapped = pass->turn = pass->rows = 0;
    pass->next = pass->dialect->data;
    memset(pass->text_bytes, 0, pass->count * sizeof *pass->text_bytes);
    memset(pass->odd, 0, sizeof pass->odd);
    const uint64_t rounds = pass->chunks ? list_spans(pass, pass->chunks) / ROUND_BYTES + 1 : 1;
    const uint64_t step = divide_up(pass->chunks, rounds);
    for (uint64_t first = 0; first < pass->chunks && pass->status == UNIQD_OK; first += step)
        run_round(pass, first, MIN(step, pass->chunks - first));
    TRY(memory_check_file(pass->dialect->text.start, err));
    return pass->status;
}

/* Leaves in the pass only the columns that need another. */
static uniqd_status restart_unfinished(struct parse_pass *pass, uniqd_error *err) {
    unsigned left = 0;
    for (unsigned i = 0; i < pass->count; i++) {
        struct column_builder *builder = pass->builders[i];
        struct column_size size = size_so_far(pass, i), room = size;
        if (builder_finish(builder, size)) continue;
        if (builder->target.type != UNIQD_TEXT) { /* so its bytes have not been counted */
            size.bytes = builder->expected.bytes;
            room.bytes = builder->room.bytes;
        }
        TRY(builder_start(builder, pass->dialect, size, room, err));
        pass->builders[left] = builder;
        pass->wanted[left++] = builder->index;
    }
    pass->count = left;
    return UNIQD_OK;
}

static uniqd_status run_passes(struct parse_pass *pass, uniqd_error *err) {
    for (unsigned i = 0; i < pass->count; i++) pass->wanted[i] = pass->builders[i]->index;
    struct scan sample = {pass->dialect, pass->wanted, .count = pass->count};
    const uniqd_status status = start_from_sample(pass, &sample, err);
    scan_release(&sample);
    TRY(status);
    for (unsigned passes = 0; pass->count; passes++) {
        if (passes == MOST_PASSES)
            return error_set(err, UNIQD_E_SYSTEM, "it changed while it was being read");
        TRY(run_pass(pass, err));
        TRY(restart_unfinished(pass, err));
    }
    return UNIQD_OK;
}

uniqd_status parse_columns(const struct dialect *dialect, struct column_builder **builders,
                           unsigned count, struct odd_rows odd[ODDITIES], uniqd_error *err) {
    if (!count) return UNIQD_OK;
    struct parse_pass pass = {
        dialect,
        builders,
        count,
        .wanted = calloc(count, sizeof *pass.wanted),
        .chunks = divide_up((uint64_t)(dialect->text.end - dialect->data), CHUNK_BYTES),
        .spans = calloc(count, COLUMN_SPANS * sizeof *pass.spans),
        .text_bytes = calloc(count, sizeof *pass.text_bytes),
        .err = err};
    const uniqd_status status =
        pass.wanted && pass.spans && pass.text_bytes ? run_passes(&pass, err) : no_memory(err);
    if (status == UNIQD_OK) memcpy(odd, pass.odd, sizeof pass.odd);
    free(pass.wanted);
    free(pass.spans);
    free(pass.text_bytes);
    return status;
}
