"""Calls /run_code from many threads at once, as a trainer does, and counts the right answers."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from sandbox_fusion import RunCodeRequest, RunStatus, run_code

endpoint, callers = sys.argv[1], int(sys.argv[2])
together = threading.Barrier(callers)


def is_right(number: int) -> bool:
    request = RunCodeRequest(code="print(int(input()) ** 2)", language="python", stdin=str(number))
    together.wait()
    answer = run_code(request, endpoint=endpoint, max_attempts=2, client_timeout=60)
    return bool(answer.status == RunStatus.Success and answer.run_result.stdout == f"{number**2}\n")


with ThreadPoolExecutor(callers) as pool:
    print(sum(pool.map(is_right, range(callers))), "right")
