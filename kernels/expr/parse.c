#include "kernels/expr/parse.h"

#include <math.h>

#include "kernels/expr/operations.h"
#include "kernels/expr/operators.h"
#include "proto/util/base.h"

/* Python's, from the loosest. */
enum precedence { OR, AND, NOT, COMPARISON, BAR, CARET, AMPERSAND, SHIFT, SUM, PRODUCT, UNARY };

static const struct infix {
    const char *spelling;
    enum precedence precedence;
    enum term_kind kind;
    int detail;
} infixes[] = {
    {"||", OR, TERM_OR, 0},
    {"or", OR, TERM_OR, 0},
    {"&&", AND, TERM_AND, 0},
    {"and", AND, TERM_AND, 0},
    {"==", COMPARISON, TERM_LINK, UNIQD_EQ},
    {"!=", COMPARISON, TERM_LINK, UNIQD_NE},
    {"<", COMPARISON, TERM_LINK, UNIQD_LT},
    {"<=", COMPARISON, TERM_LINK, UNIQD_LE},
    {">", COMPARISON, TERM_LINK, UNIQD_GT},
    {">=", COMPARISON, TERM_LINK, UNIQD_GE},
    {"in", COMPARISON, TERM_LIST, 0},
    {"not", COMPARISON, TERM_LIST, 0},
    {"|", BAR, TERM_ARITHMETIC, BIT_OR},
    {"^", CARET, TERM_ARITHMETIC, BIT_XOR},
    {"&", AMPERSAND, TERM_ARITHMETIC, BIT_AND},
    {"<<", SHIFT, TERM_ARITHMETIC, SHIFT_LEFT},
    {">>", SHIFT, TERM_ARITHMETIC, SHIFT_RIGHT},
    {"+", SUM, TERM_ARITHMETIC, ADD},
    {"-", SUM, TERM_ARITHMETIC, SUBTRACT},
    {"*", PRODUCT, TERM_ARITHMETIC, MULTIPLY},
    {"/", PRODUCT, TERM_ARITHMETIC, DIVIDE},
    {"//", PRODUCT, TERM_ARITHMETIC, FLOOR_DIVIDE},
    {"%", PRODUCT, TERM_ARITHMETIC, MODULO},
};

#define AS_CAST(tag, number, name, ...) {name, TERM_CAST, UNIQD_##tag, ONE},
static const struct function {
    const char *name;
    enum term_kind kind;
    int detail;
    enum { ONE, TWO, MANY } arguments;
} functions[] = {{"abs", TERM_ABS, 0, ONE},
                 {"floor", TERM_FLOOR, 0, ONE},
                 {"isnan", TERM_CLASSIFY, OP_IS_NAN, ONE},
                 {"isnull", TERM_CLASSIFY, IS_NULL, ONE},
                 {"isinf", TERM_CLASSIFY, OP_IS_INF, ONE},
                 {"isfinite", TERM_CLASSIFY, OP_IS_FINITE, ONE},
                 {"min", TERM_ARITHMETIC, MINIMUM, MANY},
                 {"max", TERM_ARITHMETIC, MAXIMUM, MANY},
                 {"div", TERM_ARITHMETIC, DIV, TWO},
                 {"rem", TERM_ARITHMETIC, REM, TWO},
                 UNIQD_TYPES(AS_CAST)};

static const struct {
    const char *name;
    uniqd_scalar number;
} named_numbers[] = {{"nan", {UNIQD_REAL, .as.f = NAN}},
                     {"inf", {UNIQD_REAL, .as.f = INFINITY}},
                     {"true", {UNIQD_SIGNED, .as.i = 1}},
                     {"false", {UNIQD_SIGNED, .as.i = 0}}};

struct parser {
    struct text *text;
    struct token next;
    const struct infix *infix; /* what next spells, or NULL */
    struct term *terms;
    size_t count;
    int depth;
};

static void parse_from(struct parser *parser, enum precedence loosest);

static bool failed(const struct parser *parser) { return parser->text->status != UNIQD_OK; }

static void fail(struct parser *parser, const char *place, const char *cause) {
    text_fail(parser->text, place, "%s", cause);
    parser->next = (struct token){.kind = TOKEN_END, .place = place};
}

static const struct infix *infix_of(const struct token *token) {
    if (token->kind != TOKEN_SYMBOL && token->kind != TOKEN_WORD) return NULL;
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (token_is(token, infixes[i].spelling)) return &infixes[i];
    return NULL;
}

static void look_at(struct parser *parser, const char *place) {
    parser->next = token_at(parser->text, place);
    parser->infix = infix_of(&parser->next);
}

static struct token take(struct parser *parser) {
    const struct token token = parser->next;
    look_at(parser, token.place + token.length);
    return token;
}

static bool accept(struct parser *parser, const char *spelling) {
    if (!token_is(&parser->next, spelling)) return false;
    take(parser);
    return true;
}

static void expect(struct parser *parser, const char *spelling, const char *cause) {
    if (!accept(parser, spelling)) fail(parser, parser->next.place, cause);
}

static void put(struct parser *parser, enum term_kind kind, int detail, const struct token *token) {
    if (!failed(parser)) parser->terms[parser->count++] = (struct term){kind, detail, *token};
}

/* Parses what stands within brackets, or after a prefix. */
static void parse_nested(struct parser *parser, const char *opening, enum precedence loosest) {
    if (parser->depth == MAX_DEPTH && !failed(parser)) {
        text_fail(parser->text, opening, "the expression is nested past the limit of %d levels",
                  MAX_DEPTH);
        parser->text->status = UNIQD_E_LIMIT;
    }
    if (failed(parser)) return;
    parser->depth++;
    parse_from(parser, loosest);
    parser->depth--;
}

static const struct infix *next_infix(const struct parser *parser) {
    return failed(parser) ? NULL : parser->infix;
}

static void parse_call(struct parser *parser, const struct token *name,
                       const struct function *function) {
    static const char *const wanted[] = {"one argument", "two arguments", "two or more arguments"};
    expect(parser, "(", "expected ( after the name of a function");
    unsigned count = 0;
    do {
        parse_nested(parser, name->place, OR);
        if (++count > 1 || function->arguments == ONE)
            put(parser, function->kind, function->detail, name);
    } while (accept(parser, ","));
    expect(parser, ")", "expected an operator, a comma or )");
    if (function->arguments == MANY ? count < 2 : count != (function->arguments == ONE ? 1 : 2))
        text_fail(parser->text, name->place, "%s takes %s", function->name,
                  wanted[function->arguments]);
}

static void parse_word(struct parser *parser) {
    struct token word = take(parser);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (token_is(&word, functions[i].name)) {
            parse_call(parser, &word, &functions[i]);
            return;
        }
    if (token_is(&parser->next, "("))
        fail(parser, word.place,
             "unknown function; there are abs, min, max, floor, div, rem, isnull, isnan, isinf, "
             "isfinite, and casts such as u32 and f64");
    for (size_t i = 0; i < COUNT_OF(named_numbers); i++)
        if (token_is(&word, named_numbers[i].name)) word.number = named_numbers[i].number;
    put(parser, word.number.kind ? TERM_NUMBER : TERM_NAME,
        word.number.kind == UNIQD_SIGNED ? UNIQD_BOOL : 0, &word);
}

static void parse_selectors(struct parser *parser) {
    for (;;) {
        const bool dotted = accept(parser, ".");
        if (!dotted && !accept(parser, "[")) return;
        const struct token token = take(parser);
        if (token.kind == (dotted ? TOKEN_WORD : TOKEN_STRING)) put(parser, TERM_FIELD, 0, &token);
        else if (dotted) fail(parser, token.place, "expected the name of a field");
        else if (token.number.kind == UNIQD_UNSIGNED) put(parser, TERM_INDEX, 0, &token);
        else fail(parser, token.place, "expected an index such as 0, or a field's name in quotes");
        if (!dotted) expect(parser, "]", "expected ]");
    }
}

static void parse_primary(struct parser *parser) {
    const struct token token = parser->next;
    if (accept(parser, "(")) {
        parse_nested(parser, token.place, OR);
        expect(parser, ")", "expected an operator or )");
        put(parser, TERM_BRACKETS, 0, &token);
    } else if (token.kind == TOKEN_NUMBER || token.kind == TOKEN_PARAMETER) {
        put(parser, token.kind == TOKEN_NUMBER ? TERM_NUMBER : TERM_PARAMETER, 0, &token);
        take(parser);
    } else if (token_is(&token, "not")) {
        fail(parser, token.place, "after this operator, not needs brackets: (not x)");
    } else if (token.kind == TOKEN_WORD && !next_infix(parser)) {
        parse_word(parser);
    } else if (token.kind == TOKEN_STRING || token.kind == TOKEN_DATE) {
        put(parser, TERM_DATE, 0, &token);
        take(parser);
    } else {
        fail(parser, token.place, "expected a value");
    }
    parse_selectors(parser);
}

static void refuse_bare_bang(struct parser *parser, const char *bang) {
    const struct infix *infix = next_infix(parser);
    if (!infix || infix->precedence < NOT) return;
    const char *spelling = token_is(&parser->next, "not") ? "not in" : infix->spelling;
    text_fail(parser->text, bang,
              "C and Python would read !x %s y differently; write !(x %s y) or (!x) %s y", spelling,
              spelling, spelling);
}

static void parse_operand(struct parser *parser, enum precedence loosest) {
    static const struct infix prefixes[] = {
        {"not", NOT, TERM_NOT, 0},  {"!", UNARY, TERM_NOT, 0},    {"-", UNARY, TERM_NEGATE, 0},
        {"+", UNARY, TERM_PLUS, 0}, {"~", UNARY, TERM_INVERT, 0},
    };
    const struct token token = parser->next;
    for (const struct infix *prefix = prefixes; prefix < prefixes + COUNT_OF(prefixes); prefix++) {
        if (prefix->precedence < loosest || !accept(parser, prefix->spelling)) continue;
        parse_nested(parser, token.place, prefix->precedence);
        put(parser, prefix->kind, 0, &token);
        if (token_is(&token, "!")) refuse_bare_bang(parser, token.place);
        return;
    }
    parse_primary(parser);
}

static void parse_list(struct parser *parser, const struct token *keyword) {
    const bool negated = token_is(keyword, "not");
    if (negated) expect(parser, "in", "expected in, as in x not in (1, 2)");
    expect(parser, "(", "expected a list in round brackets, as in x in (1, 2)");
    put(parser, TERM_LIST, 0, keyword);
    do {
        const struct token item = parser->next;
        parse_nested(parser, item.place, OR);
        put(parser, TERM_ITEM, 0, &item);
    } while (accept(parser, ",") && !token_is(&parser->next, ")"));
    expect(parser, ")", "expected an operator, a comma or )");
    if (negated) put(parser, TERM_NOT, 0, keyword);
    put(parser, TERM_END_LIST, 0, keyword);

    const struct infix *infix = next_infix(parser);
    if (infix && infix->precedence >= COMPARISON)
        fail(parser, parser->next.place, "a list is not a value; bracket the test: (x in (1, 2))");
}

static void parse_chain(struct parser *parser) {
    put(parser, TERM_CHAIN, 0, &parser->next);
    for (const struct infix *infix;
         (infix = next_infix(parser)) && infix->precedence == COMPARISON;) {
        const struct token token = take(parser);
        if (infix->kind == TERM_LIST) {
            parse_list(parser, &token);
        } else {
            parse_from(parser, COMPARISON + 1);
            put(parser, TERM_LINK, infix->detail, &token);
        }
    }
    put(parser, TERM_END_CHAIN, 0, &parser->next);
}

static void parse_from(struct parser *parser, enum precedence loosest) {
    parse_operand(parser, loosest);
    for (const struct infix *infix; (infix = next_infix(parser)) && infix->precedence >= loosest;) {
        if (infix->precedence == COMPARISON) {
            parse_chain(parser);
        } else {
            const struct token token = take(parser);
            parse_from(parser, infix->precedence + 1);
            put(parser, infix->kind, infix->detail, &token);
        }
    }
}

/* A < gives the most for its length: it can start, link and end a chain. */
size_t most_terms(const char *text) { return 3 * strlen(text) + 1; }

size_t parse(struct text *text, struct term *terms) {
    struct parser parser = {.text = text, .terms = terms};
    look_at(&parser, text->start);
    parse_from(&parser, OR);
    if (token_is(&parser.next, ")")) fail(&parser, parser.next.place, "this ) closes nothing");
    if (parser.next.kind != TOKEN_END) fail(&parser, parser.next.place, "expected an operator");
    return parser.count;
}
