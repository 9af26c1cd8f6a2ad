"""Installed as `sitecustomize`, which Python imports just before it runs main.py.

PID 1 never gets past this import. Each child that it forks does, and so main.py is run by the
interpreter's own code: with no frame beneath it, and with the real exit sequence after it.
"""

import os
import site
import sys


def hide(folder: str) -> None:
    """Take the supervisor out of the import system, and let in the image's own hooks."""
    for name in [name for name in sys.modules if name.partition(".")[0] in ("guest", __name__)]:
        del sys.modules[name]
    for path in [path for path in sys.path_importer_cache if path.startswith(folder)]:
        del sys.path_importer_cache[path]
    sys.path.remove(folder)
    if inherited := os.environ.pop("PYTHONPATH").partition(":")[2]:
        os.environ["PYTHONPATH"] = inherited
    site.execsitecustomize()
    if site.ENABLE_USER_SITE:  # the last step of start-up, done once here and not in every child
        real = site.execusercustomize
        real()
        site.execusercustomize = lambda: setattr(site, "execusercustomize", real)


try:
    from guest.supervisor import Supervisor

    hide(os.path.dirname(__file__))
    Supervisor(os.path.dirname(__file__)).serve()
except BaseException as error:
    # Left to `site`, the failure would be a warning, and PID 1 would go on to run main.py.
    sys.excepthook(type(error), error, error.__traceback__)
    os._exit(70)

if __name__ not in sys.modules:
    raise ModuleNotFoundError(name=__name__)  # how `site` learns that the image has no hook
