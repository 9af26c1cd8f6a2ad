"""Usage: llm_sandbox_pool.py IMAGE SIZE. Runs each POSTed program in llm-sandbox's pool, until SIGTERM."""

import json
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from llm_sandbox import SandboxSession
from llm_sandbox.pool import PoolConfig, create_pool_manager

# Its own set-up makes this environment too, and then upgrades pip over the network.
PYTHON = "/sandbox/.sandbox-venv/bin/python"
START = "python -m venv --without-pip --system-site-packages /sandbox/.sandbox-venv && exec sleep infinity"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        code = self.rfile.read(int(self.headers["Content-Length"])).decode()
        with SandboxSession(lang="python", pool=pool) as session:
            result = session.run(code)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"stdout": result.stdout, "code": result.exit_code}).encode())


def warm(count):
    """Hold every container at once, so that each has been started and set up."""
    if count:
        with SandboxSession(lang="python", pool=pool) as session:
            while session.execute_command(f"test -x {PYTHON}").exit_code:
                time.sleep(0.1)
            warm(count - 1)


image, size = sys.argv[1], int(sys.argv[2])
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
pool = create_pool_manager(
    backend="docker",
    config=PoolConfig(min_pool_size=size, max_pool_size=size),
    lang="python",
    image=image,
    keep_template=True,
    skip_environment_setup=True,
    runtime_configs={"network_mode": "none", "init": True, "command": ["sh", "-c", START]},
)
try:
    warm(size)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}")
    server.serve_forever()
finally:
    pool.close()
