/* Comparisons and logic. A truth remembers for as long as it can that it is one range of x. */
#pragma once

#include "kernels/expr/operands.h"

struct condition condition_of(struct checker *checker, const struct stack_entry *entry);

/* opcode is OP_AND or OP_OR. */
struct stack_entry combine(struct checker *checker, enum opcode opcode,
                           const struct stack_entry *left, struct condition b);
struct stack_entry negated(struct checker *checker, const struct stack_entry *entry);
struct stack_entry joined(struct checker *checker, const struct stack_entry *left,
                          const struct stack_entry *right);

struct condition classified(struct checker *checker, int question, const struct stack_entry *entry);
struct condition compared(struct checker *checker, uniqd_comparison comparison,
                          const struct stack_entry *a, const struct stack_entry *b);
/* Adds a comparison to the truth of its chain. */
struct stack_entry linked(struct checker *checker, const struct stack_entry *chain,
                          const struct stack_entry *a, const struct stack_entry *b);

/* Makes unknown false. */
struct condition settled(const struct checker *checker, struct condition condition);
