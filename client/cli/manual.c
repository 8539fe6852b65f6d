/* Prints uniqctl's man page, from the tables that its help is made of. The build runs it. */
#include <stdlib.h>

#include "client/cli/commands/commands.h"
#include "client/cli/usage/help.h"
#include "proto/util/base.h"
#include "proto/util/roff.h"

static void put_command(const struct command *command) {
    roff_put_item(help_command_term(command).text, help_summary(command).text);
    roff_put("", command->details);
    const char *lead = ".IP\nOptions:\n";
    for (enum option_id option = 0; option < OPTION_END; option++) {
        if (!(command->options >> option & 1)) continue;
        roff_put(lead, option_specs[option].name);
        lead = "";
    }
    if (command->sort_keys) roff_put(".IP\nSort keys:\n", command->sort_keys);
    puts(".IP\n.EX");
    for (size_t i = 0; i < COUNT_OF(command->examples) && command->examples[i]; i++) {
        printf("uniqctl %s", command->name);
        roff_put(" ", command->examples[i]);
    }
    puts(".EE");
}

int main(void) {
    puts(".TH UNIQCTL 1 \"\" \"uniqd " UNIQD_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nuniqctl \\- count, search, compare and deduplicate arrays\n"
         ".SH SYNOPSIS\n.B uniqctl\n.I COMMAND\n[\\fIFILE\\fR]... [\\fIOPTION\\fR]...");
    roff_put(".SH DESCRIPTION\n", help_texts.purpose);
    roff_put(".PP\n.nf\n", help_texts.arrays);
    puts(".fi\n.SH COMMANDS");
    for (const struct command *command = commands; command->name; command++) put_command(command);
    puts(".SH OPTIONS");
    for (enum option_id option = 0; option < OPTION_END; option++)
        roff_put_item(help_option_term(option).text, option_specs[option].help);
    roff_put(".SH EXPRESSIONS\n", help_texts.expressions);
    roff_put(".SH ENVIRONMENT\n", help_texts.environment);
    roff_put(".SH EXIT STATUS\n", help_texts.exit_status);
    puts(".SH SEE ALSO\n.BR cmp (1),\n.BR uniq (1)");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
