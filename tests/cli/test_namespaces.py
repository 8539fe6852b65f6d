"""Clients and daemons in other user, PID and mount namespaces, as in containers."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import TIMEOUT_S, answer, command_line, environment, plain, private_daemon

OTHER = 54321
NEW_PIDS = ["unshare", "--pid", "--fork", "--kill-child"]
NEW_USERS = ["unshare", "--user", "--map-root-user"]
ROOTS = {
    "privileged": NEW_PIDS,
    "host-pids": ["setpriv", "--bounding-set=-sys_admin"],
    "own-users": NEW_USERS,
    "own-users-and-pids": [*NEW_USERS, *NEW_PIDS],
}
ROOTLESS = ["setpriv", f"--reuid={OTHER}", f"--regid={OTHER}", "--clear-groups", *NEW_USERS]


def inside(container, *arguments, env, **options):
    command = [*container, *command_line(arguments)]
    return subprocess.run(
        command, env=environment(**env), capture_output=True, timeout=TIMEOUT_S, **options
    )


def answer_inside(container, *arguments, **options):
    done = inside(container, *arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def need(container):
    if os.getuid() != 0:
        pytest.skip("only root can make these namespaces")
    if (tried := inside(container, "--version", env={})).returncode:
        pytest.skip(f"cannot run in such a namespace: {tried.stderr.decode()}")


@pytest.fixture(autouse=True)
def hosts_root(own_folder, save):
    need(NEW_PIDS)
    save(np.arange(300_000) // 3)


def put_as_other(uniqd):
    token = plain("token", "add", OTHER, env=uniqd.settings("unix")).strip()
    plain("put", "secret", "a.npy", env={**uniqd.settings("tcp"), "UNIQD_TOKEN": token})


@pytest.mark.parametrize("transport", ["unix", "ipc"])
@pytest.mark.parametrize("kind", ROOTS)
def test_root_in_a_container_runs_jobs_but_oversees_nobody(kind, transport):
    need(container := ROOTS[kind])
    with private_daemon("--gpus=none") as uniqd:
        put_as_other(uniqd)
        env = uniqd.settings(transport)
        result = answer_inside(container, "unique", "a.npy", "--count", "--on=cpu", env=env)
        assert (result["count"], result["ran_on"]) == (100_000, "cpu")

        assert b"secret" not in inside(container, "ls", env=env, check=True).stdout
        for refused in ["count", f"@{OTHER}/secret"], ["rm", f"{OTHER}/secret"]:
            assert b"no array" in inside(container, *refused, env=env).stderr
        assert b"trust_root" in inside(container, "token", "add", 0, env=env).stderr
        users = answer_inside(container, "status", env=env)["users"]
        assert [user["uid"] for user in users] == [0, None]  # the others' total

        host = uniqd.settings("unix")
        assert answer("count", f"@{OTHER}/secret", env=host)["count"] == 299_997
        plain("rm", f"{OTHER}/secret", env=host)


def test_a_setting_trusts_any_root():
    with private_daemon("--gpus=none", "--trust-root=any") as uniqd:
        put_as_other(uniqd)
        result = answer_inside(NEW_PIDS, "count", f"@{OTHER}/secret", env=uniqd.settings("unix"))
        assert result["count"] == 299_997


def test_root_in_a_rootless_container_is_the_user_who_made_it():
    need(container := [*ROOTLESS, *NEW_PIDS])
    with private_daemon("--gpus=none") as uniqd:
        put_as_other(uniqd)
        for folder in uniqd.folder, uniqd.folder / "run":
            folder.chmod(0o755)
        env = uniqd.settings("unix")
        assert answer_inside(container, "count", "@secret", env=env)["count"] == 299_997
        assert answer_inside(container, "status", env=env)["users"][0]["uid"] == OTHER
        assert b"only the host's root" in inside(container, "token", "add", 0, env=env).stderr


def test_a_client_finds_the_folder_that_is_mounted_at_the_usual_place():
    script = """mount -t tmpfs none /run && mkdir /run/uniqd &&
                mount --bind -o ro "$0" /run/uniqd &&
                exec env -u UNIQD_ADDRESS -u XDG_RUNTIME_DIR "$@" """
    with private_daemon("--gpus=none") as uniqd:
        need(container := [*NEW_PIDS, "--mount-proc", "sh", "-c", script, uniqd.folder / "run"])
        plain("put", "mine", "a.npy", env=uniqd.settings("unix"))
        assert answer_inside(container, "count", "@mine", env={})["count"] == 299_997
        assert answer_inside(container, "count", "a.npy", "--on=cpu", env={})["count"] == 299_997


def test_a_daemon_in_a_container_serves_the_host_and_other_containers():
    with private_daemon("--gpus=none", wrapper=NEW_PIDS) as uniqd:
        wrapper = uniqd.process.pid
        pid = int(Path(f"/proc/{wrapper}/task/{wrapper}/children").read_text())
        try:
            put_as_other(uniqd)
            env = uniqd.settings("unix")
            assert "secret" in plain("ls", env=env)
            assert b"secret" not in inside(NEW_PIDS, "ls", env=env, check=True).stdout
            for container in [], NEW_PIDS:
                result = answer_inside(container, "count", "a.npy", "--on=cpu", env=env)
                assert result["count"] == 299_997
        finally:
            os.kill(pid, signal.SIGTERM)
            assert uniqd.process.wait(TIMEOUT_S) == 0


def test_a_name_whose_first_address_is_ipv6_reaches_a_listener_on_ipv4():
    Path("hosts").write_text("::1 localhost\n127.0.0.1 localhost\n")
    script = 'mount --bind hosts /etc/hosts && exec "$0" "$@"'
    need(container := ["unshare", "--mount", "sh", "-c", script])
    with private_daemon("--gpus=none") as uniqd:
        env = uniqd.settings("tcp")
        address = env["UNIQD_ADDRESS"].replace("127.0.0.1", "localhost")
        assert answer_inside(container, "ping", "--address", address, env=env)["address"] == address
