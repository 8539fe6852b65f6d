"""A private daemon, started as uniqctl's tests start theirs."""

import contextlib
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "cli"))

from support import Daemon  # noqa: E402


@contextlib.contextmanager
def private_daemon():
    with tempfile.TemporaryDirectory(prefix="uniqd-") as folder:
        private = Daemon(Path(folder))
        try:
            private.wait_until_ready()
            yield private
        finally:
            if private.process.returncode is None:
                private.stop()
