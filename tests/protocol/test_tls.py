"""A stock nng client, with nng's own TLS, is served on tls+tcp://."""

import numpy as np
import pynng
from certificates import make_identity
from support import private_daemon

from stock_client import Client


def test_a_job_in_tls(schema, tmp_path):
    identity = make_identity(tmp_path, "server")
    trust = pynng.TLSConfig(
        pynng.TLSConfig.MODE_CLIENT, server_name="localhost", ca_files=str(identity.certificate)
    )
    with private_daemon(*identity.daemon_options()) as daemon:
        settings = daemon.settings("tls+tcp")
        client = Client(schema, settings["UNIQD_ADDRESS"], settings["UNIQD_TOKEN"], trust)
        with client.socket:
            values = (np.arange(200_000) % 4).astype("<i4")
            array = {"type": "I32", "length": len(values)}
            assert client.job("COUNT", values.tobytes(), input=array)[0].count == 150_000
            assert b'outcome="ok"} 1\n' in bytes(client.ask(metrics={})[1])
