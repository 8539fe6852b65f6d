"""Certificates for tests, made as docs/security.md makes them."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Identity(NamedTuple):
    certificate: Path
    key: Path

    def daemon_options(self):
        files = ["--tls-certificate", self.certificate, "--tls-key", self.key]
        return ["--listen", "tls+tcp://127.0.0.1:0", *files]


def make_identity(folder, name, hosts="DNS:localhost,IP:127.0.0.1", signer=None, key="-noenc"):
    made = Identity(folder / f"{name}.crt", folder / f"{name}.key")
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 {key} -days 2".split()
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName={hosts}"]
    if signer:
        command += ["-CA", signer.certificate, "-CAkey", signer.key]
    command += ["-keyout", made.key, "-out", made.certificate]
    subprocess.run(command, check=True, capture_output=True)
    return made
