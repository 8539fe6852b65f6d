/* uniqctl: reads the command line and the files, runs the command, and prints its answer. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "client/cli/commands/invoke.h"
#include "client/cli/exit.h"
#include "client/cli/output/print.h"
#include "client/cli/progress.h"
#include "client/cli/usage/help.h"
#include "proto/util/error.h"

static int complain(const uniqd_error *err) {
    fputs("uniqctl: ", stderr);
    text_put(stderr, err->message);
    fputc('\n', stderr);
    return EXIT_TROUBLE;
}

static int complain_of_usage(const struct command *command, const uniqd_error *err) {
    complain(err);
    fprintf(stderr, "Try 'uniqctl %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return EXIT_TROUBLE;
}

static int complain_of_output(void) {
    if (errno == EPIPE) return EXIT_TROUBLE; /* the reader, such as head, has all that it wants */
    uniqd_error err;
    error_format_errno(&err, "cannot write to standard output");
    return complain(&err);
}

static int complain_of_members(const struct invocation *call) {
    const char *noun = call->containers[SOURCE_A].format->noun;
    fprintf(stderr, "uniqctl: the answer is incomplete, as it leaves out %s\n",
            text_counted(call->members.unanswered, noun).text);
    return complain(&call->members.cause);
}

static uniqd_status find_answer(struct invocation *call, uniqd_error *err) {
    progress_start();
    const uniqd_status status = invoke(call, err);
    progress_stop();
    return status;
}

static enum style style_for(const struct request *request) {
    if (request->given[OPTION_JSON]) return STYLE_JSON;
    const bool always_tells = request->command && request->command->always_tells;
    return always_tells || isatty(STDOUT_FILENO) ? STYLE_SENTENCES : STYLE_PLAIN;
}

static void print_answer(const struct invocation *call) {
    const struct command *command = call->request.command;
    const bool keyed = command->keyed && !call->request.given[OPTION_COUNT];
    switch (call->style) {
    case STYLE_SENTENCES:
        (call->has_containers ? command->tell_members : command->tell)(call);
        break;
    case STYLE_PLAIN: print_plain(&call->answer, keyed); break;
    case STYLE_JSON: print_json(&call->answer);
    }
}

static int obey(struct invocation *call, char *const *arguments) {
    uniqd_error err;
    if (request_parse(arguments, &call->request, &err) != UNIQD_OK)
        return complain_of_usage(call->request.command, &err);
    call->style = style_for(&call->request);

    if (call->request.given[OPTION_HELP]) help_print(call->request.command);
    else if (call->request.given[OPTION_VERSION]) printf("uniqctl %s\n", uniqd_version());
    else if (find_answer(call, &err) == UNIQD_OK) print_answer(call);
    else return complain(&err);

    if (fflush(stdout) != 0 || ferror(stdout) || fclose(stdout) != 0) return complain_of_output();
    if (call->members.unanswered) return complain_of_members(call);
    return call->answer.negative ? EXIT_NO : EXIT_YES;
}

int main(int argc, char **argv) {
    text_init();
    /* A write that fails is to be reported, with a status that scripts can tell from an answer. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Were it closed, the next file or socket opened would take its number and get the answer. */
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0) return complain_of_output();

    struct invocation call = {0};
    const int status = obey(&call, argv + (argc > 0));
    invocation_release(&call);
    return status;
}
