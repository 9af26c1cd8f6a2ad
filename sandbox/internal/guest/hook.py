"""Installed as `sitecustomize`, from where it hooks the last step that Python takes before it runs main.py.

PID 1 never gets past that step. Each child that it forks does, and so main.py is run by the
interpreter's own code: with no frame beneath it, and with the real exit sequence after it.
"""

import os
import site
import sys

FOLDER = os.path.dirname(__file__)


def hide() -> None:
    """Take the supervisor out of the import system, and let in the image's own hooks."""
    del sys.modules["guest"], sys.modules[__name__], sys.path_importer_cache[FOLDER]
    sys.path.remove(FOLDER)
    if inherited := os.environ.pop("PYTHONPATH").partition(":")[2]:
        os.environ["PYTHONPATH"] = inherited
    site.execsitecustomize()


def take_over(path: str) -> None:
    """Python asks the path hooks whether main.py is a folder or an archive. Each child answers that it is neither."""
    if path != "/work/main.py":
        raise ImportError
    sys.path_hooks.remove(take_over)  # type: ignore[arg-type]
    try:
        supervisor = Supervisor()
        vars(supervisor)["itself"] = supervisor, take_over  # a cycle, so that a child spends no time on freeing it
        supervisor.serve()
    except BaseException as error:
        fail(error)


def fail(error: BaseException) -> None:
    """Left to Python, a failure would be a warning, and PID 1 would go on to run main.py."""
    sys.excepthook(type(error), error, error.__traceback__)
    os._exit(70)


try:
    from guest import load

    Supervisor = load("supervisor").Supervisor
    hide()
    sys.path_hooks.insert(0, take_over)  # type: ignore[arg-type]
except BaseException as error:
    fail(error)

if __name__ not in sys.modules:
    raise ModuleNotFoundError(name=__name__)  # how `site` learns that the image has no hook
