# shellcheck shell=bash
# Completion for uniqctl. It asks the program for its commands, options, members and names.

# Offers the lines of standard input that start as the word does.
_uniqctl_offer() {
    local word=$1 line cut=
    # Bash replaces only what follows the last character that breaks words.
    [[ $word == *:* && $COMP_WORDBREAKS == *:* ]] && cut=${word%:*}:
    while IFS= read -r line; do
        [[ $line == "$word"* ]] && COMPREPLY+=("$(printf %q "${line#"$cut"}")")
    done
}

_uniqctl_prefix() {
    local line
    while IFS= read -r line; do printf '%s%s\n' "$1" "$line"; done
}

# A container's members, or the fields of records.
_uniqctl_members() {
    "$1" info -- "$2" 2>/dev/null |
        awk -F '\t' 'NF > 2 { print $1 } NF == 2 && $1 ~ /^fields\..*\.name$/ { print $2 }'
}

_uniqctl() {
    local program=$1 line=${COMP_LINE:0:COMP_POINT} words word previous command choices
    COMPREPLY=()
    # Not COMP_WORDS, which breaks at : and @. Without -r, an escaped space stays in its word.
    # shellcheck disable=SC2162
    read -a words <<<"${line}_"
    word=${words[-1]%_} previous=${words[-2]} command=${words[1]}
    if ((${#words[@]} == 2)) || [[ $previous == help ]]; then
        _uniqctl_offer "$word" < <("$program" --help |
            sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\).*/\1/p')
        return
    fi
    choices=$("$program" help "$command" 2>/dev/null |
        awk -v option="$previous" '$1 == option && $2 ~ /\|/ { gsub(/\|/, "\n", $2); print $2 }
            option == "--sort" && sub(/^  KEY is one of: /, "") { gsub(/ /, "\n"); print }')
    if [[ $choices ]]; then
        _uniqctl_offer "$word" <<<"${choices/#URL/}"
    elif [[ $word == -?* || $word == - ]]; then
        _uniqctl_offer "$word" < <("$program" help "$command" 2>/dev/null |
            grep -oE '^  -[a-z-]+(, -[a-z-]+)?' | tr -s ' ,' '\n')
    elif [[ $word == *:* ]]; then
        local source=${word%:*}
        _uniqctl_offer "$word" < <(_uniqctl_members "$program" "${source/#\~/$HOME}" |
            _uniqctl_prefix "$source:")
    elif [[ $word == @* ]]; then
        _uniqctl_offer "$word" < <("$program" ls 2>/dev/null | cut -f 1 | _uniqctl_prefix @)
    elif [[ $previous == get || $previous == rm ]]; then
        _uniqctl_offer "$word" < <("$program" ls 2>/dev/null | cut -f 1)
    elif [[ $previous == cancel ]]; then
        _uniqctl_offer "$word" < <("$program" ps 2>/dev/null | cut -f 1)
    fi
}

complete -o default -F _uniqctl uniqctl
