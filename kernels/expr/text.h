/* An expression's text: its tokens, and the first mistake found in it. */
#pragma once

#include <uniqd/types.h>

struct text {
    const char *start;
    uniqd_status status;
    uniqd_error *err;
};

/* Records the mistake, unless there is one already, with its column and what stands there. */
void text_fail(struct text *text, const char *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

enum token_kind {
    TOKEN_END, /* also all that follows a mistake */
    TOKEN_SYMBOL,
    TOKEN_WORD,
    TOKEN_STRING, /* with its quotes */
    TOKEN_NUMBER,
    TOKEN_DATE, /* whatever looks like one, valid or not */
    TOKEN_PARAMETER,
};

struct token {
    enum token_kind kind;
    unsigned length;
    const char *place;
    uniqd_scalar number; /* a parameter's too */
};

/* The first token at or after the place. */
struct token token_at(struct text *text, const char *place);

/* Inline, since the parser tries dozens of spellings on each token. */
static inline bool token_is(const struct token *token, const char *spelling) {
    unsigned same = 0;
    while (same < token->length && token->place[same] == spelling[same]) same++;
    return same && same == token->length && !spelling[same];
}

/* Writes a string without its quotes and escapes, and a NUL: fewer bytes than its length. */
void token_unquote(const struct token *token, char *out);

/* Whether a word, or a string without its quotes and escapes, is the name. */
bool token_names(const struct token *token, const char *name);
