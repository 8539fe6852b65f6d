#include "client/cli/table/sample.h"

#include "client/cli/table/value.h"
#include "proto/util/base.h"

enum { SAMPLE_BYTES = 256 << 10, FEWEST_ROWS = 3 };

static struct sampled_row summary_of(const struct table_row *row) {
    struct sampled_row summary = {{row->start, row->next},
                                  row->count,
                                  row->filled,
                                  .starts_quoted = row->cells[0].is_quoted,
                                  .starts_empty = !cell_bytes(row->cells[0].cell)};
    for (unsigned i = 0; i < MIN(row->count, MAX_COLUMNS); i++) {
        const struct row_cell token = row->cells[i];
        summary.occupied += cell_bytes(cell_trimmed(token.cell)) > 0;
        if (!i || (i + 1 == row->count && !cell_bytes(token.cell))) continue;
        const bool is_loose = token.cell.start[token.is_quoted ? -2 : 0] == ' ';
        summary.has_loose_separator |= is_loose;
        /* Many programs see a quote only right after its separator, so people leave out the blank.
         */
        summary.has_tight_separator |= !is_loose && !token.is_quoted;
    }
    return summary;
}

static void find_usual_cells(struct row_sample *sample) {
    for (unsigned i = 0; i < sample->count; i++) {
        unsigned alike = 0;
        for (unsigned j = 0; j < sample->count; j++)
            alike += sample->rows[j].cells == sample->rows[i].cells;
        if (alike <= sample->usual_rows) continue;
        sample->usual_rows = alike;
        sample->usual_cells = sample->rows[i].cells;
    }
    for (unsigned i = 0; i < sample->count; i++)
        if (sample->rows[i].cells == sample->usual_cells)
            sample->usual_filled = MAX(sample->usual_filled, sample->rows[i].filled);
}

void sample_take(struct cell text, struct separator separator, struct table_row *scratch,
                 struct row_sample *out) {
    *out = (struct row_sample){separator, text.end, .scratch = scratch};
    for (const char *at = text.start; at < text.end && out->count < SAMPLE_ROWS;
         at = scratch->next) {
        if (at - text.start > SAMPLE_BYTES && out->count >= FEWEST_ROWS) break;
        if ((out->problem = row_split(&out->separator, at, text.end, scratch))) break;
        if (row_is_blank(scratch)) continue;
        out->stray_quotes += scratch->has_stray_quote;
        out->rows[out->count++] = summary_of(scratch);
    }
    find_usual_cells(out);
}

static unsigned split_again(const struct row_sample *sample, const char *start) {
    if (row_split(&sample->separator, start, sample->end, sample->scratch)) return 0;
    return MIN(sample->scratch->filled, MAX_COLUMNS);
}

static bool is_named(struct cell cell, const char *selector) {
    const size_t bytes = cell_bytes(cell);
    return selector && bytes && bytes <= strlen(selector) &&
           strncasecmp(cell.start, selector, bytes) == 0 && strchr(",", selector[bytes]);
}

static bool may_stand_for_missing(struct cell cell) {
    static const char *const words[] = {"?",    "-",   "--",      ".",       "..", "\\N",
                                        "none", "nil", "missing", "unknown", NULL};
    return cell_is_among(cell, words);
}

struct row_evidence sample_weigh(const struct row_sample *sample, const char *row, unsigned below,
                                 const char *selector) {
    const struct row_cell *cells = sample->scratch->cells;
    int16_t votes[MAX_COLUMNS] = {0};
    for (; below < sample->count; below++)
        for (unsigned i = split_again(sample, sample->rows[below].text.start); i--;)
            votes[i] = (int16_t)(votes[i] + cell_vote(cells[i].cell, NULL));
    struct row_evidence evidence = {0};
    for (unsigned i = split_again(sample, row); i--;) {
        bool is_lookalike;
        const int vote = cell_vote(cells[i].cell, &is_lookalike);
        evidence.words += vote < 0;
        evidence.values += vote > 0;
        evidence.lookalikes += is_lookalike;
        evidence.for_header += vote < 0 && votes[i] > 0;
        evidence.stand_ins += votes[i] > 0 && may_stand_for_missing(cell_trimmed(cells[i].cell));
        evidence.for_data += vote > 0 && votes[i] > 0;
        evidence.has_name |= is_named(cell_trimmed(cells[i].cell), selector);
    }
    return evidence;
}
