#!/usr/bin/env bash
# Prints what a unit's SystemCallFilter and RestrictAddressFamilies allow as two C arrays, so that a
# machine with neither systemd nor libseccomp can apply them.
#
#     allowed_calls.sh UNIT
set -euo pipefail

echo 'static const unsigned allowed_calls[] = {'
SYSTEMD_COLORS=0 systemd-analyze --no-pager syscall-filter 2>/dev/null | awk '
    function set(name, on,    i, count, members) {
        if (name !~ /^@/) { allowed[name] = on; return }
        if (!(count = split(groups[name], members))) { print "#error no group " name; return }
        for (i = 1; i <= count; i++) set(members[i], on)
    }
    FILENAME == "-" && /^@/ { group = $1 }
    FILENAME == "-" && /^ +[^# ]/ { groups[group] = groups[group] " " $1 }
    sub(/^SystemCallFilter=/, "") {
        if (!filters++) set("@default", 1)
        on = !sub(/^~/, "")
        for (field = 1; field <= NF; field++) set($field, on)
    }
    END {
        for (name in allowed)
            if (allowed[name]) printf "#ifdef __NR_%s\n    __NR_%s,\n#endif\n", name, name
    }' - "$1"
echo '};'
echo "static const unsigned allowed_families[] = {$(sed -n 's/^RestrictAddressFamilies=//p' "$1" | tr ' ' ,)};"
