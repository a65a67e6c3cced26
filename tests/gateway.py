"""The Compose stack's gateway, replicas and worker, as processes on loopback."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx

from tests.servers import Server, Worker, free_port, until

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
KEY = "the-admin-key-0123456789"
_SITE = Path(__file__).parents[1] / "deploy" / "compose" / "gateway.conf"


@contextmanager
def stack(folder, database):
    """Everything starts at once on an empty database. `url` is the gateway's, with its prefix."""
    shared = {"database": database, "trainers": 0, "admin_keys": KEY, "trusted_proxies": "127.0.0.1"}
    replicas = [Server(folder, KEY, root_path="/prevalent", **shared) for _ in range(2)]
    worker, port = Worker(folder, database=database), free_port()
    with ExitStack() as running:
        for process in (*replicas, worker):
            running.callback(process.launch().stop)
        for process in (*replicas, worker):
            process.wait()
        nginx = running.enter_context(
            subprocess.Popen([NGINX, "-e", "stderr", "-c", _configure(folder, port, replicas)])
        )
        running.callback(nginx.terminate)
        url = f"http://127.0.0.1:{port}/prevalent"
        until(lambda: _answers(url))
        yield SimpleNamespace(url=url, replicas=replicas, worker=worker)


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/readyz").is_success


def _configure(folder, port, replicas):
    site = _SITE.read_text().replace("listen 8080", f"listen 127.0.0.1:{port}")
    for number, replica in enumerate(replicas, 1):
        site = site.replace(f"replica-{number}:8000", f"127.0.0.1:{replica.port}")
    spools = "".join(
        f"{part}_temp_path {folder}/{part};\n"
        for part in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    # One process, which keeps this user's right to the folder.
    main = (
        f"daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/nginx.log; events {{}}\n"
    )
    (folder / "nginx.conf").write_text(f"{main}http {{\naccess_log off;\n{spools}{site}}}\n")
    return folder / "nginx.conf"
