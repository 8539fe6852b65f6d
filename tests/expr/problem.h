/* A random expression, elements to try it on, and the right bit for each. */
#pragma once

#include "tests/expr/tree.h"
#include "tests/support/random.h"

enum { PROBLEM_LENGTH = 203, PROBLEM_FIELDS = 3, PROBLEM_STRIDE = 32, MAX_NODES = 512 };

struct problem {
    uniqd_job job;               /* a count, or a mismatch; it points into the problem */
    bool is_hit[PROBLEM_LENGTH]; /* x passes, or a and b are not the same */

    char text[UNIQD_MAX_TEXT + 1];
    uniqd_scalar parameters[UNIQD_MAX_PARAMETERS];
    struct {
        uniqd_record record;
        uniqd_field fields[PROBLEM_FIELDS];
        _Alignas(8) char data[PROBLEM_LENGTH * PROBLEM_STRIDE];
    } sides[2];
    struct node nodes[MAX_NODES];
    unsigned node_count;
};

void problem_draw(struct problem *problem, struct rng *rng);

/* Fails the test, and says all there is to know, unless the mask has the right bits. */
void problem_check(const struct problem *problem, const uint64_t *mask, const char *who);

/* Writes the tree as the problem's text, with no more brackets than it needs. */
void problem_spell(struct problem *problem, const struct node *root, struct rng *rng);
