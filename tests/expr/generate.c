#include "tests/expr/generate.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "proto/model/names.h"
#include "tests/differential/reference.h"
#include "tests/differential/values.h"
#include "tests/expr/format.h"
#include "tests/support/harness.h"

#define AS_OPERAND_COUNT(tag, token, precedence, operands) operands,
static const unsigned operand_counts[] = {FORMS(AS_OPERAND_COUNT)};

static const uniqd_array *array_of(const struct expr_case *expr, unsigned side) {
    return side && expr->job.other.type ? &expr->job.other : &expr->job.input;
}

static const char *element_of(const struct expr_case *expr, unsigned side, uint64_t index) {
    const uniqd_array *array = array_of(expr, side);
    return (const char *)array->data + (int64_t)index * array_stride(array);
}

static struct typed_number value_at(const struct expr_case *expr, const struct node *node,
                                    uint64_t index) {
    const char *const elements[] = {element_of(expr, 0, index), element_of(expr, 1, index)};
    return evaluate(node, elements);
}

static int64_t small_number(struct rng *rng) { return (int64_t)rng_below(rng, 81) - 12; }

static uint64_t draw_element(struct rng *rng, uniqd_type type) {
    if (rng_one_in(rng, 3)) return reference_bits(type, (long double)small_number(rng) / 4);
    return rng_one_in(rng, 2) ? special_element(rng, type) : random_element(rng, type);
}

static uniqd_array draw_array(struct expr_case *expr, unsigned side, struct rng *rng) {
    uniqd_array array = {RNG_PICK(rng, all_types), EXPR_LENGTH, .data = expr->sides[side].data};
    if (rng_one_in(rng, 3)) {
        static const char *const names[EXPR_FIELDS] = {"p", "q", "r"};
        uniqd_record *record = &expr->sides[side].record;
        *record = (uniqd_record){0, EXPR_FIELDS, expr->sides[side].fields};
        for (unsigned i = 0; i < EXPR_FIELDS; i++) {
            const uniqd_field field = {names[i], RNG_PICK(rng, all_types),
                                       record->size + rng_one_in(rng, 4), 0};
            expr->sides[side].fields[i] = field;
            record->size = field.offset + (uint32_t)type_size(field.type);
        }
        array.type = UNIQD_RECORD;
        array.record = record;
    } else if (rng_one_in(rng, 5)) {
        array.stride = (int64_t)(type_size(array.type) * rng_between(rng, 2, 3));
    }

    struct member members[EXPR_FIELDS];
    const unsigned count = array_members(&array, members);
    rng_fill(rng, array.data, sizeof expr->sides[side].data);
    for (int64_t i = 0; i < EXPR_LENGTH; i++)
        for (const struct member *member = members; member < members + count; member++)
            memcpy((char *)array.data + i * array_stride(&array) + member->offset,
                   &(uint64_t){draw_element(rng, member->type)}, type_size(member->type));
    return array;
}

static const struct node *add(struct expr_case *expr, struct node node) {
    if (expr->node_count == MAX_NODES) ck_abort_msg("a tree has too many nodes");
    expr->nodes[expr->node_count] = node;
    return &expr->nodes[expr->node_count++];
}

static const struct node *add_cast(struct expr_case *expr, const struct node *child,
                                   uniqd_type type) {
    return add(expr, (struct node){FORM_CAST, 1, {child}, .cast = type});
}

static const struct node *draw_literal(struct expr_case *expr, struct rng *rng) {
    const int64_t any = (int64_t)rng_next(rng);
    const uniqd_scalar edge = edge_scalar(rng);
    const int64_t small = small_number(rng);
    const uniqd_scalar choices[] = {edge,
                                    {UNIQD_SIGNED, .as.i = any >> rng_below(rng, 64)},
                                    {UNIQD_SIGNED, .as.i = small},
                                    {UNIQD_SIGNED, .as.i = small / 6},
                                    {UNIQD_REAL, .as.f = (double)small / 10}};
    return add(expr, (struct node){FORM_LITERAL, .literal = RNG_PICK(rng, choices)});
}

/* A value that the node takes, so that a comparison with it can go either way. */
static const struct node *draw_sample(struct expr_case *expr, const struct node *node,
                                      struct rng *rng) {
    const struct typed_number number = value_at(expr, node, rng_below(rng, EXPR_LENGTH));
    uniqd_scalar scalar = {UNIQD_REAL, .as.f = (double)number.value};
    if (!is_real(number) && number.value < 0)
        scalar = (uniqd_scalar){UNIQD_SIGNED, .as.i = (int64_t)number.value};
    else if (!is_real(number))
        scalar = (uniqd_scalar){UNIQD_UNSIGNED, .as.u = (uint64_t)number.value};
    return add(expr, (struct node){FORM_LITERAL, .literal = scalar});
}

static const struct node *draw_member(struct expr_case *expr, struct rng *rng) {
    struct node node = {FORM_MEMBER, .side = expr->job.other.type && rng_one_in(rng, 2)};
    struct member members[EXPR_FIELDS];
    node.index = (unsigned)rng_below(rng, array_members(array_of(expr, node.side), members));
    node.member = members[node.index];
    return add(expr, node);
}

/* Adds the casts without which the language would refuse the node. */
static void repair(struct expr_case *expr, struct node *node, struct rng *rng) {
    static const uniqd_type integers[] = {UNIQD_I8,  UNIQD_U16, UNIQD_I32,
                                          UNIQD_U32, UNIQD_I64, UNIQD_U64};
    const struct node **children = node->children;
    for (unsigned i = 0; i < node->child_count && node->form <= FORM_INVERT; i++)
        if (is_real(value_at(expr, children[i], 0)))
            children[i] = add_cast(expr, children[i], RNG_PICK(rng, integers));
    const struct typed_number a = value_at(expr, children[0], 0);
    if (node->form == FORM_NEGATE && a.is_literal && a.type == UNIQD_U64)
        children[0] = add_cast(expr, children[0], UNIQD_U64);
    if (node->child_count == 1) return;

    const struct typed_number b = value_at(expr, children[1], 0);
    if (node->form == FORM_OVER && !is_real(a) && !is_real(b))
        children[0] = add_cast(expr, children[0], rng_one_in(rng, 2) ? UNIQD_F32 : UNIQD_F64);
    else if (!is_real(a) && !is_real(b) && is_refused(node->form, a, b)) {
        const bool casts_b = a.type == UNIQD_U64 || (b.type != UNIQD_U64 && b.is_signed);
        children[casts_b] = add_cast(expr, children[casts_b], UNIQD_U64);
    }
}

static const struct node *draw_truth(struct expr_case *expr, int depth, struct rng *rng);

static const struct node *draw_number(struct expr_case *expr, int depth, struct rng *rng) {
    if (depth <= 0) return rng_one_in(rng, 8) ? draw_literal(expr, rng) : draw_member(expr, rng);
    if (rng_one_in(rng, 16)) return draw_truth(expr, depth - 1, rng);
    struct node node = {.form = MIN(rng_between(rng, FORM_BIT_OR, FORM_CAST + 2), FORM_CAST)};
    node.cast = RNG_PICK(rng, all_types);
    node.child_count = operand_counts[node.form];
    const uint64_t literal_at = rng_one_in(rng, 8) ? 0 : rng_between(rng, 1, 2);
    for (unsigned i = 0; i < node.child_count; i++)
        node.children[i] = i == literal_at ? draw_literal(expr, rng)
                                           : draw_number(expr, (int)rng_below(rng, depth), rng);
    repair(expr, &node, rng);
    return add(expr, node);
}

static const struct node *draw_truth(struct expr_case *expr, int depth, struct rng *rng) {
    struct node node = {.form = rng_one_in(rng, 6) ? FORM_IN : FORM_CHAIN};
    if (depth > 0 && rng_one_in(rng, 3)) node.form = rng_between(rng, FORM_OR, FORM_NOT);
    else if (rng_one_in(rng, 12)) node.form = rng_between(rng, FORM_ISNAN, FORM_ISFINITE);
    node.child_count = operand_counts[node.form];
    if (!node.child_count) node.child_count = 2 + rng_one_in(rng, 4);

    for (unsigned i = 0; i < node.child_count; i++) {
        node.comparisons[i] =
            rng_between(rng, node.child_count > 2 ? UNIQD_LT : UNIQD_EQ, UNIQD_GE);
        if (node.form <= FORM_NOT)
            node.children[i] =
                (rng_one_in(rng, 6) ? draw_number : draw_truth)(expr, depth - 1, rng);
        else if (!i) node.children[i] = draw_number(expr, depth, rng);
        else if (rng_one_in(rng, 2)) node.children[i] = draw_sample(expr, node.children[0], rng);
        else if (rng_one_in(rng, 3)) node.children[i] = draw_literal(expr, rng);
        else node.children[i] = draw_number(expr, depth - 1, rng);
    }
    if (node.child_count > 1 && rng_one_in(rng, 4)) {
        const struct node *first = node.children[0];
        node.children[0] = node.children[1];
        node.children[1] = first;
    }
    return add(expr, node);
}

void expr_case_generate(struct expr_case *expr, struct rng *rng) {
    const bool has_two = rng_one_in(rng, 3);
    expr->job = (uniqd_job){.size = sizeof(uniqd_job),
                            .operation = has_two ? UNIQD_OP_MISMATCH : UNIQD_OP_COUNT,
                            .input = draw_array(expr, 0, rng)};
    if (has_two) expr->job.other = draw_array(expr, 1, rng);

    /* Most expressions that give one answer for all elements would hide a fault. */
    const struct node *root;
    unsigned hits;
    do {
        expr->node_count = hits = 0;
        root = draw_truth(expr, (int)rng_between(rng, 1, 4), rng);
        for (uint64_t i = 0; i < EXPR_LENGTH; i++)
            hits += expr->is_hit[i] = (value_at(expr, root, i).value != 0) != has_two;
    } while (hits % EXPR_LENGTH == 0 && !rng_one_in(rng, 8));
    expr_case_format(expr, root, rng);
}

static void print_element(const struct expr_case *expr, unsigned side, uint64_t index) {
    struct member members[UNIQD_MAX_RECORD_BYTES];
    for (unsigned i = 0, count = array_members(array_of(expr, side), members); i < count; i++) {
        const struct node node = {FORM_MEMBER, .side = side, .member = members[i]};
        printf("  %c[%u] = %s %.21Lg\n", expr->job.other.type ? 'a' + side : 'x', i,
               type_name(members[i].type), value_at(expr, &node, index).value);
    }
}

void expr_case_check(const struct expr_case *expr, const uint64_t *mask, const char *who) {
    for (uint64_t i = 0; i < round_up(EXPR_LENGTH, 64); i++) {
        const bool bit = mask[i / 64] >> i % 64 & 1;
        if (bit == (i < EXPR_LENGTH && expr->is_hit[i])) continue;
        printf("%s\n", expr->text);
        for (unsigned side = 0; side <= !!expr->job.other.type && i < EXPR_LENGTH; side++)
            print_element(expr, side, i);
        for (uint32_t p = 0; p < expr->job.predicate.parameter_count; p++)
            printf(
                "  $%u: %s\n", p,
                describe_predicate((uniqd_predicate){UNIQD_EQ, .value = expr->parameters[p]}).text);
        fflush(stdout);
        ck_abort_msg("%s gives bit %" PRIu64 " as %d for the expression above", who, i, bit);
    }
}
