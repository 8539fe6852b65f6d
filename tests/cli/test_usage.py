"""The command line itself: mistakes, help and the version."""

import re
import shlex
import subprocess

import numpy as np
import pytest

from support import CHECKOUT, PROGRAMS, answer, environment, error_of, plain, run

MISTAKES = {
    "": "no command given",
    "cuont a.npy": "did you mean 'count'?",
    "uniq a.npy": "did you mean 'unique'?",
    "adjacent_find a.npy": "did you mean 'adjacent-find'?",
    "frobnicate": "unknown command 'frobnicate'\n",
    "count a.npy --vlaue 1": "did you mean '--value'?",
    "count a.npy -x": "unknown option '-x'\n",
    "count": "count takes 1 file, but got 0",
    "equal a.npy a.npy a.npy": "equal takes 2 files, but got 3",
    "equal - -": "only one array can come from standard input",
    "count a.npy --value": "--value needs V",
    "count a.npy --json=yes": "--json takes no value",
    "count a.npy --value 1,5": "not '1,5'",
    "count a.npy --value=": "not ''",
    "count a.npy --value 1 --value 2": "given twice",
    "count a.csv --dtype id=i32 --dtype id=text": "two types for 'id'",
    "count a.npy --value 1 --where x>1": "--value contradicts --where",
    "count a.npy --value nan --nans unequal": "contradicts --value nan",
    "count a.npy --nans equal": "takes --nans only with",
    "find a.npy --where x>1 --nans equal": "--where contradicts --nans",
    "count a.npy --bitwise": "count takes --bitwise only with --in or --not-in",
    "count a.npy --in a.npy --not-in a.npy": "--in contradicts --not-in",
    "find a.npy --in a.npy --value 1": "--in contradicts --value",
    "select a.npy --not-in a.npy --where x>1": "--not-in contradicts --where",
    "count - --in -": "only one array can come from standard input",
    "isin a.npy": "isin takes 2 files, but got 1",
    "isin a.npy a.npy --rows": "isin does not take --rows",
    "isin a.npy a.npy --count -o out.npy": "--count contradicts -o",
    "unique a.npy --min-count 2": "unique does not take --min-count",
    "distinct a.npy --min-count -1": "whole number",
    "equal a.npy a.npy --value 1": "equal does not take --value",
    "find a.npy -o out.npy": "find takes -o only with --rows",
    "info a.npy --order F": "info does not take --order",
    "unique a.npy --bitwise --nans equal": "--bitwise contradicts --nans",
    "unique a.npy --count --limit 1": "--count contradicts --limit",
    "unique a.npy --count -o out.npy": "--count contradicts -o",
    "unique a.npy --limit -1": "whole number",
    "unique a.npy --nans maybe": "equal or unequal",
    "unique a.npy --order K": "C or F",
    "unique a.npy -o out.txt": "must end in .npy",
    "count a.npy --on tpu": "auto, gpu, cpu or caller",
    "count a.npy --address=": "a URL or embedded",
    "ping --token=secret": "put the token in UNIQD_TOKEN",
    "count a.npy --where=": "the expression is empty",
    "count a.npy --where y>1": "y>1",
    "unique a.npy --same a/10==b/10": "//",
    "equal a.npy a.npy --same a==b --rtol 1": "--same contradicts --rtol",
    "diff a.npy a.npy --atol 1 --bitwise": "--atol contradicts --bitwise",
    "diff a.npy a.npy --atol -1": "from 0 up",
    "diff a.npy a.npy --rtol nan": "finite",
    "distinct a.npy --same a==b": "distinct does not take --same",
    "distinct a.npy --count --counts": "--count contradicts --counts",
    "distinct a.npy --top 1 --inverse": "--inverse contradicts --top",
    "distinct a.npy --top 0": "from 1 up",
    "distinct a.npy --counts -o out.npy": "has 2 (values, counts); end the name in .npz",
    "unique - --carry -": "only one array can come from standard input",
    "count a.npy --dtype f33": "--dtype takes a type",
    "count a.npy --limit 1": "count takes --limit only with --rows",
    "count a.npy --header yes": "--header is for a table",
    "diff a.npy a.npy --strip-prefix x": "--strip-prefix is for a container",
    "diff a.npy a.npy --ignore-types": "--ignore-types is for a container",
    "count a.npy --include x": "--include is for a container",
    "count a.npy" + " --exclude x" * 33: "at most 32 times",
    "diff a.npy a.npy --sort rel": "--sort takes no 'rel', but one of: name rel_l2",
    "put a.npy": "write it as: uniqctl put NAME A",
    "get golden": "get needs -o FILE",
    "cancel all": "the id that 'uniqctl ps' shows",
    "count a.npy --rows 1": "write --rows=1",
    "count a.npy --rows=2": "more axes than the 1 of a.npy",
    "count a.npy --rows --order F": "--rows contradicts --order F",
    "count a.npy --rows --offsets a.npy": "--rows contradicts --offsets",
}


@pytest.mark.parametrize("arguments", MISTAKES)
def test_mistakes(save, arguments):
    save([1])
    assert MISTAKES[arguments] in error_of(*arguments.split())


def test_options_go_anywhere_until_two_dashes(save):
    save([-1, -1], name="-a.npy")
    assert answer("--value", "-1", "count", "./-a.npy")["count"] == 2
    assert plain("count", "--", "-a.npy") == "2\n"


def test_version():
    assert re.fullmatch(r"uniqctl \d+\.\d+\.\d+\n", plain("--version"))


def test_each_command_has_help_whose_examples_are_accepted():
    commands = re.findall(r"^  uniqctl (\S+)", plain("--help"), re.MULTILINE)
    assert {"count", "find", "equal", "adjacent-find", "unique", "info", "ping"} < set(commands)
    for command in commands:
        text = plain(command, "--help")
        assert text == plain("help", command)
        examples = re.findall(r"^  uniqctl (.*?)(?: < \S+)?$", text, re.MULTILINE)
        assert examples
        for example in examples:
            private = re.sub(r"--address \S+", "--address embedded", example)
            assert b"--help" not in run(*shlex.split(private)).stderr


def test_the_man_page_has_every_command_and_option():
    page = (PROGRAMS.parent / "man/man1/uniqctl.1").read_text().replace("\\-", "-")
    terms = set(re.findall(r"^\.B \\&([a-z-]+)", page, re.MULTILINE))
    for command in re.findall(r"^  uniqctl (\S+)", plain("--help"), re.MULTILINE):
        assert {
            command,
            *re.findall(r"^  (-[a-z-]+)", plain("help", command), re.MULTILINE),
        } <= terms


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("di", ["diff", "distinct"]),
        ("count a.npz --wh", ["--where"]),
        ("count a.npz --top", []),
        ("select a.npz --not", ["--not-in"]),
        ("count a.npz --in a.npz:p", ["prices"]),
        ("count a.npz --order ", ["C", "F"]),
        ("diff a.npz a.npz --sort max_", ["max_abs", "max_rel", "max_ulps"]),
        ("count a.npz:l", ["labels", r"l\ \$\(x\)"]),
        ("count a.npz:prices:c", ["close"]),
    ],
)
def test_completion(line, offers):
    np.savez("a.npz", labels=[1], prices=np.zeros(1, [("close", "f4")]), **{"l $(x)": [1]})
    script = """source "$1"; COMP_LINE="uniqctl $3"; COMP_POINT=${#COMP_LINE}; _uniqctl "$2"
                for offer in "${COMPREPLY[@]}"; do echo "$offer"; done"""
    arguments = [CHECKOUT / "client/cli/usage/uniqctl.bash", PROGRAMS / "uniqctl", line]
    command = ["bash", "-c", script, "bash", *arguments]
    assert subprocess.check_output(command, env=environment(), text=True).splitlines() == offers
