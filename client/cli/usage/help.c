#include "client/cli/usage/help.h"

#include <ctype.h>

#include "proto/base.h"

enum { TERM_WIDTH = 24 };

static const char expression_help[] =
    "\nAn EXPR has numbers, fields (x.name, x[0]), == != < <= > >=, in (...), and or not,\n"
    "+ - * / // %, & | ^ ~ << >>, abs min max floor div rem isnan isinf isfinite, and\n"
    "casts such as f32(x). Precedence is Python's.";

static const char *operands_of(const struct command *command) {
    static const char *const operands[MAX_INPUTS + 1] = {"", " A", " A B"};
    return operands[command->input_count];
}

static void print_options(uint64_t options) {
    puts("\nOptions:");
    for (enum option_id option = 0; option < OPTION_END; option++) {
        if (!(options >> option & 1)) continue;
        const struct option_spec *spec = &option_specs[option];
        char term[64];
        if (spec->optional) snprintf(term, sizeof term, "%s[=%s]", spec->name, spec->argument);
        else
            snprintf(term, sizeof term, "%s%s%s %s", spec->name, spec->alias ? ", " : "",
                     spec->alias ? spec->alias : "", spec->argument ? spec->argument : "");
        printf("  %-*s %s\n", TERM_WIDTH, term, spec->help);
    }
}

static void print_example(const struct command *command, size_t which) {
    if (command->examples[which])
        printf("  uniqctl %s %s\n", command->name, command->examples[which]);
}

static void print_command_help(const struct command *command) {
    printf("Usage: uniqctl %s%s [OPTION]...\n\n%c%s.\n%s\n", command->name, operands_of(command),
           toupper((unsigned char)command->summary[0]), command->summary + 1, command->details);
    print_options(command->options | COMMON_OPTIONS);
    if (command->options & (WITH(WHERE) | WITH(SAME))) puts(expression_help);
    puts("\nExamples:");
    for (size_t i = 0; i < COUNT_OF(command->examples); i++) print_example(command, i);
}

static void print_general_help(void) {
    puts("Usage: uniqctl COMMAND [FILE]... [OPTION]...\n\n"
         "Count, search, compare and deduplicate arrays, with the uniqd daemon or without.\n"
         "A and B are .npy files, or - for standard input. Of a structured array, FILE:FIELD\n"
         "is one field, and FILE:F1,F2 records of several.\n\nCommands:");
    for (const struct command *command = commands; command->name; command++) {
        char term[64];
        snprintf(term, sizeof term, "%s%s", command->name, operands_of(command));
        printf("  %-16s %s\n", term, command->summary);
    }
    print_options(COMMON_OPTIONS);
    puts("\nExamples:");
    for (const struct command *command = commands; command->name; command++)
        print_example(command, 0);
    puts("\nUNIQD_ADDRESS and UNIQD_ON set the defaults; UNIQD_TOKEN is the token for tcp.\n"
         "Exit status: 1 if the arrays differ or nothing is found, 2 for trouble, else 0.\n"
         "'uniqctl COMMAND --help' shows a command's own options.");
}

void help_print(const struct command *command) {
    if (command) print_command_help(command);
    else print_general_help();
}
