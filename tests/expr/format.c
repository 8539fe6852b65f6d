#include "tests/expr/format.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/model/names.h"
#include "tests/support/harness.h"

#define AS_TOKEN(tag, token, precedence, operands) {token, precedence},
static const struct {
    const char *token;
    int precedence;
} forms[] = {FORMS(AS_TOKEN)};

struct formatter {
    FILE *out;
    struct expr_case *expr;
    struct rng *rng;
};

static void format(const struct formatter *formatter, const struct node *node, int loosest);

static void format_literal(const struct formatter *formatter, uniqd_scalar scalar) {
    uint32_t *count = &formatter->expr->job.predicate.parameter_count;
    const bool hex = rng_one_in(formatter->rng, 3);
    if (*count < UNIQD_MAX_PARAMETERS && rng_one_in(formatter->rng, 8)) {
        formatter->expr->parameters[*count] = scalar;
        fprintf(formatter->out, "$%u", (*count)++);
    } else if (scalar.kind == UNIQD_REAL) {
        fprintf(formatter->out, hex ? "%a" : "%#.17g", scalar.as.f);
    } else if (scalar.kind == UNIQD_SIGNED) {
        fprintf(formatter->out, "%" PRId64, scalar.as.i);
    } else {
        fprintf(formatter->out, hex ? "%#" PRIx64 : "%" PRIu64, scalar.as.u);
    }
}

static void format_member(const struct formatter *formatter, const struct node *node) {
    const uniqd_job *job = &formatter->expr->job;
    const uniqd_record *record = (node->side ? &job->other : &job->input)->record;
    fputc(job->other.type ? 'a' + (int)node->side : 'x', formatter->out);
    if (!record) return;
    const char *name = record->fields[node->index].name;
    if (rng_one_in(formatter->rng, 3)) fprintf(formatter->out, "[%u]", node->index);
    else fprintf(formatter->out, rng_one_in(formatter->rng, 4) ? "['%s']" : ".%s", name);
}

static void format_list(const struct formatter *formatter, const struct node *node,
                        unsigned first) {
    for (unsigned i = first; i < node->child_count; i++) {
        fputs(i == first ? "(" : ", ", formatter->out);
        format(formatter, node->children[i], 0);
    }
    fputc(')', formatter->out);
}

/* A bitwise operator on a truth needs brackets where a comparison or `not` takes it. */
static void format_operand(const struct formatter *formatter, const struct node *node,
                           unsigned index, int loosest) {
    const enum node_form form = node->children[index]->form;
    const bool is_comparison = node->form >= FORM_CHAIN || node->form == FORM_NOT;
    const bool is_bitwise = form >= FORM_BIT_OR && form <= FORM_BIT_AND;
    format(formatter, node->children[index],
           is_comparison && is_bitwise ? forms[FORM_LEFT].precedence : loosest);
}

static void format_operator(const struct formatter *formatter, const struct node *node) {
    static const char *const comparisons[] = {[UNIQD_EQ] = "==", "!=", "<", "<=", ">", ">="};
    const char *token = forms[node->form].token;
    const int precedence = forms[node->form].precedence;
    if (node->child_count == 1) fputs(token, formatter->out);
    format_operand(formatter, node, 0, precedence + (node->form >= FORM_CHAIN));
    if (node->form == FORM_IN) {
        fputs(" in ", formatter->out);
        format_list(formatter, node, 1);
        return;
    }
    for (unsigned i = 1; i < node->child_count; i++) {
        fprintf(formatter->out, " %s ", *token ? token : comparisons[node->comparisons[i]]);
        format_operand(formatter, node, i, precedence + 1);
    }
}

static void format(const struct formatter *formatter, const struct node *node, int loosest) {
    const int precedence = forms[node->form].precedence;
    if (node->form == FORM_LITERAL) {
        format_literal(formatter, node->literal);
    } else if (node->form == FORM_MEMBER) {
        format_member(formatter, node);
    } else if (!precedence) {
        fputs(node->form == FORM_CAST ? type_name(node->cast) : forms[node->form].token,
              formatter->out);
        format_list(formatter, node, 0);
    } else {
        if (precedence < loosest) fputc('(', formatter->out);
        format_operator(formatter, node);
        if (precedence < loosest) fputc(')', formatter->out);
    }
}

void expr_case_format(struct expr_case *expr, const struct node *root, struct rng *rng) {
    expr->job.predicate = (uniqd_predicate){.text = expr->text, .parameters = expr->parameters};
    FILE *out = fmemopen(expr->text, sizeof expr->text, "w");
    if (!out) ck_abort_msg("no memory for a stream");
    format(&(struct formatter){out, expr, rng}, root, 0);
    if (fclose(out)) ck_abort_msg("an expression outgrew its buffer");
}
