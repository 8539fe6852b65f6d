/* Prints uniqd's man page, from the tables of settings and limits. The build runs it. */
#include <stdio.h>
#include <stdlib.h>

#include "daemon/config/settings.h"
#include "proto/util/base.h"
#include "proto/util/roff.h"

static void put_settings(const char *section) {
    printf(".SS [%s]\n", section);
    for (const struct setting *setting = settings; setting->key; setting++) {
        if (strcmp(setting->section, section) != 0) continue;
        char term[128];
        snprintf(term, sizeof term, "%s = %s", setting->key, setting->value_name);
        roff_put_item(term, setting->help);
        if (setting->fallback) printf("(default: %s)\n", setting->fallback);
        if (setting->flags & SETTING_RELOADS) puts(".br\nA reload applies it.");
    }
}

#define AS_LINE(tag, name, fallback, ...) "\n" name " = " fallback

int main(void) {
    puts(".TH UNIQD 8 \"\" \"uniqd " UNIQD_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nuniqd \\- daemon that runs unique, count and equal jobs on arrays\n"
         ".SH SYNOPSIS\n.B uniqd\n[\\fIOPTION\\fR]...");
    roff_put(".SH DESCRIPTION\n",
             DAEMON_PURPOSE " It stays in the foreground and logs to standard error.");
    puts(".SH OPTIONS");
    for (const struct own_option *option = own_options; option->usage; option++)
        roff_put_item(option->usage, option->help);
    roff_put(".SH SETTINGS\n", "The configuration file is in INI. " SETTINGS_OVERRIDE);
    put_settings("daemon");
    put_settings("access");
    roff_put(".SS [limits]\n", LIMITS_INTRODUCTION " A reload applies them.");
    roff_put(".nf\n", LIMITS(AS_LINE));
    roff_put(".fi\n.SS [user NAME]\n",
             "Takes the limits that start with user_, for that user alone.");
    puts(".SH SIGNALS");
    roff_put_item("SIGHUP", "Reads the configuration, the tokens and the certificate again.");
    roff_put_item("SIGTERM", "Gives jobs drain_seconds to finish, and stops.");
    roff_put_item("SIGINT", "Stops without that wait, as a second SIGTERM does.");
    roff_put(".SH SYSTEMD\n",
             "systemctl status uniqd says what serves, and what does not. The next "
             "client starts a stopped daemon again; systemctl stop uniqd.socket keeps "
             "it down, and systemctl disable --now uniqd does so for good.");
    roff_put(".SH EXIT STATUS\n",
             "0 after a signal to stop, 2 for a mistake in the settings or a file "
             "that they name, and 1 for any other failure.");
    roff_put(".SH SEE ALSO\n.BR uniqctl (1),\n", "and the manual in share/doc/uniqd.");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
