/* Writes a tree as text. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/model/names.h"
#include "tests/expr/problem.h"
#include "tests/support/harness.h"

#define AS_SPELLING(tag, spelling, precedence, operands) {spelling, precedence},
static const struct {
    const char *spelling;
    int precedence;
} forms[] = {FORMS(AS_SPELLING)};

struct speller {
    FILE *out;
    struct problem *problem;
    struct rng *rng;
};

static void spell(const struct speller *speller, const struct node *node, int loosest);

static void spell_literal(const struct speller *speller, uniqd_scalar scalar) {
    uint32_t *count = &speller->problem->job.predicate.parameter_count;
    const bool hex = rng_one_in(speller->rng, 3);
    if (*count < UNIQD_MAX_PARAMETERS && rng_one_in(speller->rng, 8)) {
        speller->problem->parameters[*count] = scalar;
        fprintf(speller->out, "$%u", (*count)++);
    } else if (scalar.kind == UNIQD_REAL) {
        fprintf(speller->out, hex ? "%a" : "%#.17g", scalar.as.f);
    } else if (scalar.kind == UNIQD_SIGNED) {
        fprintf(speller->out, "%" PRId64, scalar.as.i);
    } else {
        fprintf(speller->out, hex ? "%#" PRIx64 : "%" PRIu64, scalar.as.u);
    }
}

static void spell_member(const struct speller *speller, const struct node *node) {
    const uniqd_job *job = &speller->problem->job;
    const uniqd_record *record = (node->side ? &job->other : &job->input)->record;
    fputc(job->other.type ? 'a' + (int)node->side : 'x', speller->out);
    if (!record) return;
    const char *name = record->fields[node->index].name;
    if (rng_one_in(speller->rng, 3)) fprintf(speller->out, "[%u]", node->index);
    else fprintf(speller->out, rng_one_in(speller->rng, 4) ? "['%s']" : ".%s", name);
}

static void spell_list(const struct speller *speller, const struct node *node, unsigned first) {
    for (unsigned i = first; i < node->child_count; i++) {
        fputs(i == first ? "(" : ", ", speller->out);
        spell(speller, node->children[i], 0);
    }
    fputc(')', speller->out);
}

/* A bitwise operator on a truth needs brackets where a comparison or `not` takes it. */
static void spell_operand(const struct speller *speller, const struct node *node, unsigned index,
                          int loosest) {
    const enum form form = node->children[index]->form;
    const bool tests = node->form >= FORM_CHAIN || node->form == FORM_NOT;
    const bool is_bitwise = form >= FORM_BIT_OR && form <= FORM_BIT_AND;
    spell(speller, node->children[index],
          tests && is_bitwise ? forms[FORM_LEFT].precedence : loosest);
}

static void spell_operator(const struct speller *speller, const struct node *node) {
    static const char *const comparisons[] = {[UNIQD_EQ] = "==", "!=", "<", "<=", ">", ">="};
    const char *spelling = forms[node->form].spelling;
    const int precedence = forms[node->form].precedence;
    if (node->child_count == 1) fputs(spelling, speller->out);
    spell_operand(speller, node, 0, precedence + (node->form >= FORM_CHAIN));
    if (node->form == FORM_IN) {
        fputs(" in ", speller->out);
        spell_list(speller, node, 1);
        return;
    }
    for (unsigned i = 1; i < node->child_count; i++) {
        fprintf(speller->out, " %s ", *spelling ? spelling : comparisons[node->comparisons[i]]);
        spell_operand(speller, node, i, precedence + 1);
    }
}

static void spell(const struct speller *speller, const struct node *node, int loosest) {
    const int precedence = forms[node->form].precedence;
    if (node->form == FORM_LITERAL) {
        spell_literal(speller, node->literal);
    } else if (node->form == FORM_MEMBER) {
        spell_member(speller, node);
    } else if (!precedence) {
        fputs(node->form == FORM_CAST ? type_name(node->cast) : forms[node->form].spelling,
              speller->out);
        spell_list(speller, node, 0);
    } else {
        if (precedence < loosest) fputc('(', speller->out);
        spell_operator(speller, node);
        if (precedence < loosest) fputc(')', speller->out);
    }
}

void problem_spell(struct problem *problem, const struct node *root, struct rng *rng) {
    problem->job.predicate =
        (uniqd_predicate){.text = problem->text, .parameters = problem->parameters};
    FILE *out = fmemopen(problem->text, sizeof problem->text, "w");
    if (!out) ck_abort_msg("no memory for a stream");
    spell(&(struct speller){out, problem, rng}, root, 0);
    if (fclose(out)) ck_abort_msg("an expression outgrew its room");
}
