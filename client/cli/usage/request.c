#include "client/cli/usage/request.h"

#include <string.h>

#include "client/cli/commands/commands.h"
#include "client/cli/formats/input.h"
#include "client/cli/usage/help.h"
#include "proto/util/error.h"

/* Not getopt_long(): it accepts abbreviations, which each new option would break in scripts. */
struct reader {
    char *const *next;
    struct request *request;
    unsigned input_count; /* all that were given, even past MAX_INPUTS */
};

static uniqd_status refuse_unknown(const char *kind, const struct guess *guess, uniqd_error *err) {
    const struct phrase typed = text_shortened(guess->typed);
    if (!guess->nearest)
        return error_set(err, UNIQD_E_INVALID, "unknown %s '%s'", kind, typed.text);
    return error_set(err, UNIQD_E_INVALID, "unknown %s '%s'; did you mean '%s'?", kind, typed.text,
                     guess->nearest);
}

static bool is_named(struct guess *guess, const char *name) {
    if (!name) return false;
    guess_offer(guess, name);
    return strcmp(guess->typed, name) == 0;
}

static uniqd_status find_option(const char *name, enum option_id *out, uniqd_error *err) {
    struct guess guess = {.typed = name};
    for (enum option_id option = 0; option < OPTION_END; option++) {
        *out = option;
        if (is_named(&guess, option_specs[option].name) ||
            is_named(&guess, option_specs[option].alias))
            return UNIQD_OK;
    }
    if (strcmp(name, "--token") == 0)
        return error_set(err, UNIQD_E_INVALID,
                         "other users can read a command line; put the token in UNIQD_TOKEN");
    if (name[1] != '-') guess.nearest = NULL; /* every letter is one step from every other */
    return refuse_unknown("option", &guess, err);
}

static uniqd_status set_option(struct request *request, enum option_id option, const char *text,
                               uniqd_error *err) {
    const struct option_spec *spec = &option_specs[option];
    if (request->given[option] && strcmp(request->given[option], text) != 0)
        return error_set(err, UNIQD_E_INVALID, "%s is given twice, with different values",
                         spec->name);
    request->given[option] = text;
    return spec->parse ? spec->parse(text, request, err) : UNIQD_OK;
}

/* --name, --name TEXT or --name=TEXT */
static uniqd_status read_option(struct reader *reader, const char *word, uniqd_error *err) {
    const char *equals = strchrnul(word, '=');
    char name[48];
    snprintf(name, sizeof name, "%.*s", (int)(equals - word), word);
    enum option_id option;
    TRY(find_option(name, &option, err));

    const char *argument = option_specs[option].argument;
    if (!argument && *equals) return error_set(err, UNIQD_E_INVALID, "%s takes no value", name);
    if (*equals) return set_option(reader->request, option, equals + 1, err);
    if (!argument) return set_option(reader->request, option, "", err);
    if (option_specs[option].optional) {
        const char *next = *reader->next;
        if (!next || !text_is_digits(next)) return set_option(reader->request, option, "", err);
        return error_set(err, UNIQD_E_INVALID, "write %s=%s, with no space", name,
                         text_shortened(next).text);
    }
    if (!*reader->next) return error_set(err, UNIQD_E_INVALID, "%s needs %s", name, argument);
    return set_option(reader->request, option, *reader->next++, err);
}

static uniqd_status read_command(struct request *request, const char *word, uniqd_error *err) {
    struct guess guess = {.typed = word};
    if (is_named(&guess, "help")) return set_option(request, OPTION_HELP, "", err);
    for (const struct command *command = commands; command->name; command++) {
        if (!is_named(&guess, command->name)) continue;
        request->command = command;
        return UNIQD_OK;
    }
    return refuse_unknown("command", &guess, err);
}

static uniqd_status read_operand(struct reader *reader, const char *word, uniqd_error *err) {
    if (!reader->request->command) return read_command(reader->request, word, err);
    if (reader->request->command->word && !reader->request->word) {
        reader->request->word = word;
        return UNIQD_OK;
    }
    if (reader->input_count < MAX_INPUTS) reader->request->inputs[reader->input_count] = word;
    reader->input_count++;
    return UNIQD_OK;
}

const char *request_name(const struct request *request) {
    return request->word + input_is_named(request->word);
}

const char *request_source(const struct request *request, enum source source) {
    if (source == SOURCE_CARRY) return request->given[OPTION_CARRY];
    return source == SOURCE_OFFSETS ? request->given[OPTION_OFFSETS] : request->inputs[source];
}

static uniqd_status check_inputs(const struct reader *reader, uniqd_error *err) {
    const struct command *command = reader->request->command;
    if (command->word && (!reader->request->word || reader->input_count != command->input_count))
        return error_set(err, UNIQD_E_INVALID, "write it as: uniqctl %s",
                         help_command_term(command).text);
    if (command->reads_its_name && !reader->request->given[OPTION_OUTPUT])
        return error_set(err, UNIQD_E_INVALID, "%s needs -o FILE", command->name);
    if (reader->input_count != command->input_count)
        return error_set(err, UNIQD_E_INVALID, "%s takes %s, but got %u", command->name,
                         text_counted(command->input_count, "file").text, reader->input_count);
    unsigned from_standard_input = 0;
    for (enum source source = 0; source < SOURCE_END; source++) {
        const char *argument = request_source(reader->request, source);
        from_standard_input += argument && input_is_standard(argument);
    }
    if (from_standard_input > 1)
        return error_set(err, UNIQD_E_INVALID, "only one array can come from standard input");
    return UNIQD_OK;
}

uniqd_status request_parse(char *const *arguments, struct request *out, uniqd_error *err) {
    *out = (struct request){0};
    struct reader reader = {.next = arguments, .request = out};
    bool options_ended = false;
    while (*reader.next) {
        const char *word = *reader.next++;
        if (options_ended || word[0] != '-' || input_is_standard(word))
            TRY(read_operand(&reader, word, err));
        else if (strcmp(word, "--") == 0) options_ended = true;
        else TRY(read_option(&reader, word, err));
    }
    if (out->given[OPTION_HELP] || out->given[OPTION_VERSION]) return UNIQD_OK;
    if (!out->command) return error_set(err, UNIQD_E_INVALID, "no command given");
    TRY(options_check(out, err));
    return check_inputs(&reader, err);
}
