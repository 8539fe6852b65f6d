/* Prints uniqctl's man page, from the tables that its help is made of. The build runs it. */
#include <stdlib.h>

#include "client/cli/usage/help.h"
#include "proto/util/base.h"

static void put(const char *text) {
    fputs("\\&", stdout); /* so that no line can start as a request does */
    for (; *text; text++) {
        if (*text == '-') fputs("\\-", stdout);
        else if (*text == '\'') fputs("\\(aq", stdout);
        else if (*text == '\\') fputs("\\e", stdout);
        else if (*text == '^') fputs("\\(ha", stdout);
        else if (*text == '~') fputs("\\(ti", stdout);
        else if (*text == '\n') fputs("\n\\&", stdout);
        else putchar(*text);
    }
}

static void put_line(const char *before, const char *text) {
    fputs(before, stdout);
    put(text);
    putchar('\n');
}

static void put_term(const char *term) {
    fputs(".TP\n\\fB", stdout);
    put(term);
    puts("\\fR");
}

static void put_command(const struct command *command) {
    put_term(help_command_term(command).text);
    put_line("", help_summary(command).text);
    put_line("", command->details);
    const char *lead = ".IP\nOptions:\n";
    for (enum option_id option = 0; option < OPTION_END; option++) {
        if (!(command->options >> option & 1)) continue;
        put_line(lead, option_specs[option].name);
        lead = "";
    }
    puts(".IP\n.EX");
    for (size_t i = 0; i < COUNT_OF(command->examples) && command->examples[i]; i++) {
        printf("uniqctl ");
        put(command->name);
        put_line(" ", command->examples[i]);
    }
    puts(".EE");
}

int main(void) {
    puts(".TH UNIQCTL 1 \"\" \"uniqd " UNIQD_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nuniqctl \\- count, search, compare and deduplicate arrays\n"
         ".SH SYNOPSIS\n.B uniqctl\n.I COMMAND\n[\\fIFILE\\fR]... [\\fIOPTION\\fR]...");
    put_line(".SH DESCRIPTION\n", help_texts.purpose);
    put_line(".PP\n.nf\n", help_texts.arrays);
    puts(".fi\n.SH COMMANDS");
    for (const struct command *command = commands; command->name; command++) put_command(command);
    puts(".SH OPTIONS");
    for (enum option_id option = 0; option < OPTION_END; option++) {
        put_term(help_option_term(option).text);
        put_line("", option_specs[option].help);
    }
    put_line(".SH EXPRESSIONS\n", help_texts.expressions);
    put_line(".SH ENVIRONMENT\n", help_texts.environment);
    put_line(".SH EXIT STATUS\n", help_texts.exit_status);
    puts(".SH SEE ALSO\n.BR cmp (1),\n.BR uniq (1)");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
