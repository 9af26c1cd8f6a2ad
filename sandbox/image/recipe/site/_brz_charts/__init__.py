"""Makes matplotlib and plotly work with no screen and a read-only root.

brz-charts.pth imports this at every start, so it loads nothing until one of them is imported.
"""

import sys


class Finder:
    """Hands their modules to a loader that adapts them."""

    @staticmethod
    def find_spec(name: str, path: "list[str] | None" = None, _target: object = None) -> object:
        if name.partition(".")[0] not in ("matplotlib", "plotly"):
            return None
        from _brz_charts import loader

        return loader.find_spec(name, path)


# Typing the spec exactly would cost every program an import.
sys.meta_path.insert(0, Finder)  # type: ignore[arg-type]
