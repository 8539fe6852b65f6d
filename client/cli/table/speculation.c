#include "client/cli/table/speculation.h"

#include <uniqd.h>

#include "proto/util/base.h"

enum { CHUNK_BYTES = 2 << 20, MAX_CHUNKS = 16 };

struct speculation {
    struct row_parser parser; /* its line numbers count from 0 */
    const char *start, *stop;
    bool succeeded;
};

/* One round: the leader parses chunk 0, and a speculative parser each of the others. */
struct parse_round {
    struct row_parser *leader;
    struct speculation chunks[MAX_CHUNKS];
    unsigned count;
    uniqd_status status; /* the leader's */
    uniqd_error *err;
};

static const char *chunk_end(const char *start, const char *end) {
    struct text_cursor cursor = {start + MIN(end - start, CHUNK_BYTES), end, 0};
    cursor_take_line(&cursor);
    return cursor.at;
}

static uniqd_status speculate(struct speculation *chunk, const struct row_parser *leader) {
    struct row_parser *parser = &chunk->parser;
    const struct dialect *dialect = &parser->table->dialect;
    parser->pending = (struct pending_rows){0};
    parser->tokenizer.next = (struct text_cursor){chunk->start, dialect->data.end, 0};
    for (unsigned i = 0; i < parser->count; i++) {
        const struct column_builder *model = &leader->builders[i];
        struct column_builder *builder = &parser->builders[i];
        builder->index = model->index;
        builder->asked = model->asked;
        builder->is_done = model->is_done;
        /* Every cell takes at least one byte, so a chunk never spills to a file. */
        builder->elements.budget = sizeof(uint64_t) * (CHUNK_BYTES / dialect->cells) + SPILL_STEP;
        if (!builder->is_done) TRY(builder_restart(builder, model->target, NULL));
    }
    return parse_until(parser, chunk->stop, NULL);
}

static void parse_chunks(void *context, uint64_t first, uint64_t end) {
    struct parse_round *round = context;
    for (struct speculation *chunk = round->chunks + first; chunk < round->chunks + end; chunk++) {
        if (chunk == round->chunks)
            round->status = parse_until(round->leader, chunk->stop, round->err);
        else
            chunk->succeeded =
                chunk->start < chunk->stop && speculate(chunk, round->leader) == UNIQD_OK;
    }
}

/* Appends a chunk's columns if the speculation held, and else parses the chunk again. */
static uniqd_status commit_chunk(struct row_parser *parser, struct speculation *chunk,
                                 uniqd_error *err) {
    const struct row_parser *ahead = &chunk->parser;
    const bool depends_on_neighbours = parser->pending.empty_rows ||
                                       parser->pending.last_totals_line ||
                                       ahead->pending.empty_rows || ahead->pending.last_totals_line;
    if (!chunk->succeeded || parser->tokenizer.next.at != chunk->start || depends_on_neighbours)
        return parse_until(parser, chunk->stop, err);
    for (unsigned i = 0; i < parser->count; i++)
        if (!parser->builders[i].is_done)
            TRY(builder_append(&parser->builders[i], &ahead->builders[i],
                               parser->tokenizer.next.line, err));
    parser->pending.rows_of_totals += ahead->pending.rows_of_totals;
    parser->tokenizer.next.at = ahead->tokenizer.next.at;
    parser->tokenizer.next.line += ahead->tokenizer.next.line;
    return UNIQD_OK;
}

static uniqd_status run_round(struct parse_round *round) {
    const struct text_cursor *rest = &round->leader->tokenizer.next;
    for (unsigned i = 0; i < round->count; i++) {
        round->chunks[i].start = i ? round->chunks[i - 1].stop : rest->at;
        round->chunks[i].stop = chunk_end(round->chunks[i].start, rest->end);
    }
    uniqd_parallel_for(round->count, 1, parse_chunks, round);
    TRY(round->status);
    for (unsigned i = 1; i < round->count; i++)
        TRY(commit_chunk(round->leader, &round->chunks[i], round->err));
    return UNIQD_OK;
}

uniqd_status parse_in_parallel(struct row_parser *parser, uniqd_error *err) {
    const struct text_cursor *rest = &parser->tokenizer.next;
    unsigned threads;
    TRY(uniqd_thread_count(&threads, err));
    const int64_t wanted = MIN(MIN(threads, MAX_CHUNKS), (rest->end - rest->at) / CHUNK_BYTES + 1);
    struct parse_round round = {parser, .count = 1, .err = err};
    uniqd_status status = UNIQD_OK;
    while (status == UNIQD_OK && round.count < wanted)
        status =
            parser_open(&round.chunks[round.count++].parser, parser->table, parser->count, err);
    while (status == UNIQD_OK && rest->at < rest->end) status = run_round(&round);
    for (unsigned i = 1; i < round.count; i++) parser_close(&round.chunks[i].parser);
    return status;
}
