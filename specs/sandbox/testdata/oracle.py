"""Runs each program that arrives on stdin under plain Python, and prints what each did."""

import json
import pathlib
import shutil
import subprocess
import sys
import tempfile

request = json.load(sys.stdin)
work = pathlib.Path("/work")
results = []
for code in request["programs"]:
    (work / "main.py").write_bytes(code.encode())
    with tempfile.TemporaryFile() as stdin:
        stdin.write(request["stdin"].encode())
        stdin.seek(0)
        done = subprocess.run(["python3", *request["flags"], "main.py"], stdin=stdin, capture_output=True, cwd=work)
    shutil.rmtree(work / "__pycache__", ignore_errors=True)
    (work / "main.py").unlink()
    files = {}
    for path in list(work.iterdir()):
        files[path.name] = path.read_bytes().hex()
        path.unlink()
    results.append(
        {"stdout": done.stdout.decode(), "stderr": done.stderr.decode(), "code": done.returncode, "files": files}
    )
json.dump(results, sys.stdout)
