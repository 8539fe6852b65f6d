"""uniqctl token add and revoke."""

import os
import pwd
import re

import pytest

from support import answer, error_of, on_terminal, plain, private_daemon, start

NOBODY = pwd.getpwnam("nobody").pw_uid


@pytest.fixture
def uniqd():
    with private_daemon("--gpus=none", "--trust-root=any") as daemon:
        daemon.tokens = daemon.folder / "state/tokens"
        daemon.local = daemon.settings("unix")
        yield daemon


def add(uniqd, user):
    return plain("token", "add", user, env=uniqd.local).strip()


def remote(uniqd, token):
    return {"UNIQD_ADDRESS": uniqd.address("tcp"), "UNIQD_TOKEN": token}


def holder(uniqd, token):
    return answer("status", env=remote(uniqd, token))["users"][0]["uid"]


def test_a_token_works_from_its_addition_to_its_revocation(uniqd):
    by_name, by_uid, other = (add(uniqd, user) for user in ("nobody", NOBODY, 54321))
    assert re.fullmatch("[0-9a-f]{32}", by_name)
    assert [holder(uniqd, token) for token in (by_name, by_uid, other)] == [NOBODY, NOBODY, 54321]

    assert answer("token", "revoke", "nobody", env=uniqd.local) == {"revoked": "nobody"}
    for token in by_name, by_uid:
        assert "does not know this token" in error_of("ping", env=remote(uniqd, token))
    assert holder(uniqd, other) == 54321
    assert "has no token" in error_of("token", "revoke", "nobody", env=uniqd.local)
    assert not any(token in uniqd.log.read_text() for token in (by_name, by_uid, other))


def test_the_file_is_replaced_with_its_other_lines_as_they_were(uniqd):
    kept = b"# gone is a user\r\n\n" + b"x" * 9000 + b"\nnul\0\n7 a-token-with-no-newline"
    uniqd.tokens.write_bytes(b"\xef\xbb\xbfgone token-of-a-deleted-user\n" + kept)
    with uniqd.tokens.open("rb") as before:
        token = add(uniqd, 8)
        assert before.read().endswith(kept)
    assert on_terminal("token", "revoke", "gone", env=uniqd.local).startswith("Revoked")
    assert uniqd.tokens.read_bytes() == kept + f"\n8 {token}\n".encode()
    assert uniqd.tokens.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(uniqd.tokens.parent)) == ["arrays", "tokens"]


def test_additions_at_the_same_time_all_last(uniqd):
    users = range(54321, 54329)
    adders = [start("token", "add", user, env=uniqd.local, text=True) for user in users]
    assert [holder(uniqd, adder.communicate()[0].strip()) for adder in adders] == list(users)


def test_a_terminal_is_told_that_the_token_is_shown_once(uniqd):
    heading, token = on_terminal("token", "add", 54321, env=uniqd.local).splitlines()
    assert "not shown again" in heading
    assert holder(uniqd, token) == 54321


def test_a_refusal_changes_nothing(uniqd):
    before = uniqd.tokens.read_bytes()
    for arguments, words in [
        (["add", "no such user"], "no user's name or uid"),
        (["add", "7\n0"], "no user's name or uid"),
        (["add", ""], "1 to 255 bytes"),
        (["revoke", "#"], "has no token"),
        (["renew", "nobody"], "add or revoke, not 'renew'"),
        (["add"], "uniqctl token add|revoke USER"),
    ]:
        assert words in error_of("token", *arguments, env=uniqd.local)
    assert "only on a local socket" in error_of("token", "add", 7, env=uniqd.settings("tcp"))
    uniqd.tokens.chmod(0o644)
    assert "open to other users" in error_of("token", "add", 7, env=uniqd.local)
    assert uniqd.tokens.read_bytes() == before
    assert sorted(os.listdir(uniqd.tokens.parent)) == ["arrays", "tokens"]


def test_a_full_file_takes_no_more(uniqd):
    token = add(uniqd, 7)
    with uniqd.tokens.open("ab") as file:
        file.write(b"#" * (2**20 - file.tell() - 1) + b"\n")
    assert "at most 1 MiB" in error_of("token", "add", 8, env=uniqd.local)
    assert holder(uniqd, token) == 7
