#include "kernels/expr/loops.h"

enum { MAX_PERIOD = 32, MIN_ROUNDS = 32 };

int loop_advance(const struct program *program, struct loop loop, uint32_t at) {
    return program->instructions[at + loop.period].place - program->instructions[at].place;
}

static bool is_round(const struct program *program, uint32_t start, uint32_t period) {
    const uint32_t last = start + period - 1;
    if (last >= program->length) return false;
    const struct instruction *join = &program->instructions[last];
    if ((join->opcode != OP_AND && join->opcode != OP_OR) || join->wide) return false;
    for (uint32_t at = start; at < last; at++)
        if (program->instructions[at].last_use > last) return false;
    return join->operands[0] + 1U == start;
}

/* Whether an instruction of the first round comes again in the round after the loop's last. */
static bool comes_again(const struct program *program, struct loop loop, uint32_t at) {
    const uint32_t shift = loop.rounds * loop.period;
    const struct instruction *first = &program->instructions[at], *again = first + shift;
    if (first->opcode != again->opcode || first->wide != again->wide ||
        first->side != again->side || first->bytes != again->bytes)
        return false;
    const int advance = loop_advance(program, loop, at);
    if (again->place != first->place + advance * (int)loop.rounds) return false;
    if (first->bytes && advance % first->bytes) return false;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        const uint32_t operand = first->operands[i];
        const bool moves = operand != UNUSED && operand + 1 >= loop.start;
        if (again->operands[i] != operand + (moves ? shift : 0)) return false;
    }
    return true;
}

static bool has_another_round(const struct program *program, struct loop loop) {
    const uint32_t start = loop.start + loop.rounds * loop.period;
    if (!is_round(program, start, loop.period) ||
        program->instructions[start - 1].last_use >= start + loop.period)
        return false;
    for (uint32_t at = loop.start; at < loop.start + loop.period; at++)
        if (!comes_again(program, loop, at)) return false;
    return true;
}

struct loop loop_at(const struct program *program, uint32_t start) {
    for (uint32_t period = 1; period <= MAX_PERIOD; period++) {
        if (!is_round(program, start, period)) continue;
        struct loop loop = {start, period, 1};
        while (has_another_round(program, loop)) loop.rounds++;
        if (loop.rounds >= MIN_ROUNDS) return loop;
    }
    return (struct loop){0};
}
