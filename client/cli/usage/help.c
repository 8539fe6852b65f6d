#include "client/cli/usage/help.h"

#include <ctype.h>

#include "proto/util/base.h"

enum { TERM_WIDTH = 24 };

const struct help_texts help_texts = {
    .purpose = "Count, search, compare and deduplicate arrays, with the uniqd daemon or without.",
    .arrays = "A and B are each one of these:\n"
              "  FILE          .npy, .npz, .safetensors or their index, CSV, TSV, or raw numbers\n"
              "  FOLDER        a model's folder, with its .safetensors files\n"
              "  FILE:MEMBER   one tensor, field or column; of a 2-D array, FILE:N is column N\n"
              "  FILE:M1,M2    records of several\n"
              "  -             standard input: any such file, or numbers as text\n"
              "  @NAME         what the daemon keeps; also @NAME:MEMBER and @USER/NAME",
    .expressions =
        "An EXPR has numbers, 'text', dates such as 2024-12-31, fields (x.name, x[0]),\n"
        "== != < <= > >=, in (...), and or not, + - * / // %, & | ^ ~ << >>, abs min max\n"
        "floor div rem isnan isinf isfinite isnull, and casts such as f32(x). Precedence is\n"
        "Python's. A comparison with a missing value is unknown, as in SQL, and does not pass.",
    .environment = "UNIQD_ADDRESS and UNIQD_ON set the defaults. TCP needs UNIQD_TOKEN or\n"
                   "UNIQD_TOKEN_FILE; UNIQD_CA_FILE has the certificates that tls+tcp:// trusts.\n"
                   "UNIQD_THREADS, or else OMP_NUM_THREADS, limits the threads of uniqctl itself.\n"
                   "What does not fit in memory goes to TMPDIR, or else to /var/tmp.",
    .exit_status =
        "The exit status is 1 if arrays differ or nothing is found, 2 for trouble, else 0.",
};

struct short_text help_command_term(const struct command *command) {
    static const char *const operands[MAX_OPERANDS + 1] = {"", " A", " A B"};
    struct short_text term;
    snprintf(term.text, sizeof term.text, "%s%s%s%s%s%s%s", command->name,
             command->verbs ? " " : "", command->verbs ? command->verbs : "",
             command->word ? " " : "", command->word ? command->word : "",
             operands[command->input_count], command->reads_its_name ? " -o FILE" : "");
    return term;
}

struct short_text help_option_term(enum option_id option) {
    const struct option_spec *spec = &option_specs[option];
    struct short_text term;
    if (spec->optional)
        snprintf(term.text, sizeof term.text, "%s[=%s]", spec->name, spec->argument);
    else
        snprintf(term.text, sizeof term.text, "%s%s%s %s", spec->name, spec->alias ? ", " : "",
                 spec->alias ? spec->alias : "", spec->argument ? spec->argument : "");
    return term;
}

struct short_text help_summary(const struct command *command) {
    struct short_text sentence;
    snprintf(sentence.text, sizeof sentence.text, "%c%s.",
             toupper((unsigned char)command->summary[0]), command->summary + 1);
    return sentence;
}

static void print_options(const char *title, uint64_t options) {
    if (options) printf("\n%s:\n", title);
    for (enum option_id option = 0; option < OPTION_END; option++)
        if (options >> option & 1)
            printf("  %-*s %s\n", TERM_WIDTH, help_option_term(option).text,
                   option_specs[option].help);
}

static void print_example(const struct command *command, size_t which) {
    if (command->examples[which])
        printf("  uniqctl %s %s\n", command->name, command->examples[which]);
}

void help_print_command(const struct command *command) {
    const uint64_t for_members = MEMBER_OPTIONS | PAIRING_OPTIONS;
    printf("Usage: uniqctl %s [OPTION]...\n\n%s\n%s\n", help_command_term(command).text,
           help_summary(command).text, command->details);
    print_options("Options",
                  (command->options & ~(READING_OPTIONS | for_members)) | COMMON_OPTIONS);
    print_options("For containers", command->options & for_members);
    if (command->sort_keys) printf("  KEY is one of: %s\n", command->sort_keys);
    print_options("Where a file leaves it open", command->options & READING_OPTIONS);
    if (command->options & (WITH(WHERE) | WITH(SAME))) printf("\n%s\n", help_texts.expressions);
    puts("\nExamples:");
    for (size_t i = 0; i < COUNT_OF(command->examples); i++) print_example(command, i);
}

void help_print(const struct command *commands) {
    printf("Usage: uniqctl COMMAND [FILE]... [OPTION]...\n\n%s\n\n%s\n\nCommands:\n",
           help_texts.purpose, help_texts.arrays);
    for (const struct command *command = commands; command->name; command++)
        printf("  %-17s %s\n", help_command_term(command).text, command->summary);
    print_options("Options", COMMON_OPTIONS);
    puts("\nExamples:");
    for (const struct command *command = commands; command->name; command++)
        print_example(command, 0);
    printf("\n%s\n%s\n'uniqctl COMMAND --help' shows a command's own options.\n",
           help_texts.environment, help_texts.exit_status);
}
