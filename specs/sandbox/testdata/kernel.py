"""Runs each cell that arrives on stdin in one real ipykernel, and prints what each did."""

import json
import sys

from jupyter_client.manager import start_new_kernel


def run(client, cell):
    seen = {"stdout": "", "outputs": None, "error": ""}

    def hear(message):
        kind, content = message["msg_type"], message["content"]
        if kind == "stream" and content["name"] == "stdout":
            seen["stdout"] += content["text"].replace("\r\n", "\n")  # its ! lines have a terminal
        elif kind == "error":
            seen["error"] = f"{content['ename']}: {content['evalue']}"
        elif kind in ("execute_result", "display_data"):
            data, main = content["data"], kind == "execute_result"
            if not main and not any(name.startswith("image/") for name in data):
                seen["stdout"] += data["text/plain"] + "\n"
            data = {name: form if isinstance(form, str) else json.dumps(form) for name, form in data.items()}
            seen["outputs"] = [*(seen["outputs"] or []), {"main": main, "data": data}]

    reply = client.execute_interactive(cell, output_hook=hear, stop_on_error=False, timeout=120)["content"]
    if reply["status"] == "error" and not seen["error"]:
        seen["error"] = f"{reply['ename']}: {reply['evalue']}"
    return seen


cells = json.load(sys.stdin)
manager, client = start_new_kernel(startup_timeout=120, cwd="/work", stdout=sys.stderr)
# The image's own plt.show writes files, so the kernel gets matplotlib's back.
assert not run(client, "import matplotlib.pyplot as plt; plt.show = plt.show.__wrapped__")["error"]
json.dump([run(client, cell) for cell in cells], sys.stdout)
manager.shutdown_kernel(now=True)
