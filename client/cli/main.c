/* uniqctl: reads the command line and the files, runs the command, and prints its answer. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/invoke.h"
#include "client/cli/output/print.h"
#include "client/cli/usage/help.h"
#include "client/cli/usage/parse.h"
#include "client/cli/util/exit.h"
#include "client/cli/util/faults.h"
#include "client/cli/util/notice.h"
#include "client/cli/util/progress_line.h"
#include "client/files/formats/json.h"
#include "proto/util/error.h"

static int report_error(const uniqd_error *err) {
    notice("%s", err->message);
    return EXIT_TROUBLE;
}

static int report_usage_error(const struct command *command, const uniqd_error *err) {
    report_error(err);
    fprintf(stderr, "Try 'uniqctl %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return EXIT_TROUBLE;
}

static int report_write_error(void) {
    if (errno == EPIPE) return EXIT_TROUBLE; /* the reader, such as head, has all that it wants */
    uniqd_error err;
    error_format_errno(&err, "cannot write to standard output");
    return report_error(&err);
}

static int report_skipped_members(const struct invocation *call) {
    const char *noun = call->containers[INPUT_A].format->noun;
    notice("the answer is incomplete, as it leaves out %s",
           text_counted(call->members.unanswered, noun).text);
    return report_error(&call->members.cause);
}

static uniqd_status find_answer(struct invocation *call, uniqd_error *err) {
    progress_start();
    const uniqd_status status = invoke(call, err);
    progress_stop();
    return status;
}

static enum style style_for(const struct cli_args *args) {
    if (args->given[OPTION_JSON]) return STYLE_JSON;
    const bool always_summarizes = args->command && args->command->always_summarizes;
    return always_summarizes || isatty(STDOUT_FILENO) ? STYLE_HUMAN : STYLE_PLAIN;
}

static void print_answer(const struct invocation *call) {
    const struct command *command = call->args.command;
    const bool keyed = command->keyed && !call->args.given[OPTION_COUNT];
    switch (call->style) {
    case STYLE_HUMAN:
        (call->has_containers ? command->summarize_members : command->summarize)(call);
        break;
    case STYLE_PLAIN: print_plain(&call->answer, keyed); break;
    case STYLE_JSON: print_json(&call->answer);
    }
}

static int run_command_line(struct invocation *call, char *const *argv) {
    uniqd_error err;
    if (args_parse(commands, argv, &call->args, &err) != UNIQD_OK)
        return report_usage_error(call->args.command, &err);
    call->style = style_for(&call->args);

    const struct command *command = call->args.command;
    if (call->args.given[OPTION_HELP] && command) help_print_command(command);
    else if (call->args.given[OPTION_HELP]) help_print(commands);
    else if (call->args.given[OPTION_VERSION]) printf("uniqctl %s\n", uniqd_version());
    else if (find_answer(call, &err) == UNIQD_OK) print_answer(call);
    else return report_error(&err);

    if (fflush(stdout) != 0 || ferror(stdout) || fclose(stdout) != 0) return report_write_error();
    if (call->members.unanswered) return report_skipped_members(call);
    return call->answer.negative ? EXIT_NO : EXIT_YES;
}

int main(int argc, char **argv) {
    text_init();
    faults_init();
    watch_json_allocations();
    /* A write that fails is to be reported, with a status that scripts can tell from an answer. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Were it closed, the next file or socket opened would take its number and get the answer. */
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0) return report_write_error();

    struct invocation call = {0};
    const int status = run_command_line(&call, argv + (argc > 0));
    invocation_release(&call);
    return status;
}
