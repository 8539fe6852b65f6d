#include "client/cli/usage/parse.h"

#include <string.h>

#include "client/cli/formats/input.h"
#include "client/cli/usage/help.h"
#include "proto/util/error.h"

/* Not getopt_long(): it accepts abbreviations, which each new option would break in scripts. */
struct argv_parser {
    const struct command *commands;
    char *const *next;
    struct cli_args *args;
    unsigned input_count; /* all that were given, even past MAX_OPERANDS */
};

static uniqd_status refuse_unknown(const char *kind, const struct suggestion *suggestion,
                                   uniqd_error *err) {
    const struct short_text typed = text_shortened(suggestion->typed);
    if (!suggestion->nearest)
        return error_set(err, UNIQD_E_INVALID, "unknown %s '%s'", kind, typed.text);
    return error_set(err, UNIQD_E_INVALID, "unknown %s '%s'; did you mean '%s'?", kind, typed.text,
                     suggestion->nearest);
}

static bool is_named(struct suggestion *suggestion, const char *name) {
    if (!name) return false;
    suggestion_consider(suggestion, name);
    return strcmp(suggestion->typed, name) == 0;
}

static uniqd_status find_option(const char *name, enum option_id *out, uniqd_error *err) {
    struct suggestion suggestion = {.typed = name};
    for (enum option_id option = 0; option < OPTION_END; option++) {
        *out = option;
        if (is_named(&suggestion, option_specs[option].name) ||
            is_named(&suggestion, option_specs[option].alias))
            return UNIQD_OK;
    }
    if (strcmp(name, "--token") == 0)
        return error_set(err, UNIQD_E_INVALID,
                         "other users can read a command line; put the token in UNIQD_TOKEN");
    if (name[1] != '-') suggestion.nearest = NULL; /* every letter is one step from every other */
    return refuse_unknown("option", &suggestion, err);
}

/* --name, --name TEXT or --name=TEXT */
static uniqd_status read_option(struct argv_parser *parser, const char *word, uniqd_error *err) {
    const char *equals = strchrnul(word, '=');
    char name[48];
    snprintf(name, sizeof name, "%.*s", (int)(equals - word), word);
    enum option_id option;
    TRY(find_option(name, &option, err));

    const char *argument = option_specs[option].argument;
    if (!argument && *equals) return error_set(err, UNIQD_E_INVALID, "%s takes no value", name);
    if (*equals) return option_set(parser->args, option, equals + 1, err);
    if (!argument) return option_set(parser->args, option, "", err);
    if (option_specs[option].optional) {
        const char *next = *parser->next;
        if (!next || !text_is_digits(next)) return option_set(parser->args, option, "", err);
        return error_set(err, UNIQD_E_INVALID, "write %s=%s, with no space", name,
                         text_shortened(next).text);
    }
    if (!*parser->next) return error_set(err, UNIQD_E_INVALID, "%s needs %s", name, argument);
    return option_set(parser->args, option, *parser->next++, err);
}

static uniqd_status read_command(struct argv_parser *parser, const char *word, uniqd_error *err) {
    struct suggestion suggestion = {.typed = word};
    if (is_named(&suggestion, "help")) return option_set(parser->args, OPTION_HELP, "", err);
    for (const struct command *command = parser->commands; command->name; command++) {
        if (!is_named(&suggestion, command->name)) continue;
        parser->args->command = command;
        return UNIQD_OK;
    }
    return refuse_unknown("command", &suggestion, err);
}

static uniqd_status read_operand(struct argv_parser *parser, const char *word, uniqd_error *err) {
    if (!parser->args->command) return read_command(parser, word, err);
    if (parser->args->command->verbs && !parser->args->verb) {
        parser->args->verb = word;
        return UNIQD_OK;
    }
    if (parser->args->command->word && !parser->args->word) {
        parser->args->word = word;
        return UNIQD_OK;
    }
    if (parser->input_count < MAX_OPERANDS) parser->args->inputs[parser->input_count] = word;
    parser->input_count++;
    return UNIQD_OK;
}

static uniqd_status check_inputs(const struct argv_parser *parser, uniqd_error *err) {
    const struct command *command = parser->args->command;
    if (command->word && (!parser->args->word || parser->input_count != command->input_count))
        return error_set(err, UNIQD_E_INVALID, "write it as: uniqctl %s",
                         help_command_term(command).text);
    if (command->reads_its_name && !parser->args->given[OPTION_OUTPUT])
        return error_set(err, UNIQD_E_INVALID, "%s needs -o FILE", command->name);
    if (parser->input_count != command->input_count)
        return error_set(err, UNIQD_E_INVALID, "%s takes %s, but got %u", command->name,
                         text_counted(command->input_count, "file").text, parser->input_count);
    unsigned from_standard_input = 0;
    for (enum input_id source = 0; source < INPUT_END; source++) {
        const char *argument = args_source(parser->args, source);
        from_standard_input += argument && input_is_standard(argument);
    }
    if (from_standard_input > 1)
        return error_set(err, UNIQD_E_INVALID, "only one array can come from standard input");
    return UNIQD_OK;
}

uniqd_status args_parse(const struct command *commands, char *const *argv, struct cli_args *out,
                        uniqd_error *err) {
    *out = (struct cli_args){0};
    struct argv_parser parser = {commands, argv, .args = out};
    bool options_ended = false;
    while (*parser.next) {
        const char *word = *parser.next++;
        if (options_ended || word[0] != '-' || input_is_standard(word))
            TRY(read_operand(&parser, word, err));
        else if (strcmp(word, "--") == 0) options_ended = true;
        else TRY(read_option(&parser, word, err));
    }
    if (out->given[OPTION_HELP] || out->given[OPTION_VERSION]) return UNIQD_OK;
    if (!out->command) return error_set(err, UNIQD_E_INVALID, "no command given");
    TRY(options_check(out, err));
    return check_inputs(&parser, err);
}
