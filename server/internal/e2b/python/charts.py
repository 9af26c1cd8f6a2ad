"""Reads the data out of a matplotlib figure, in the form of the `chart` of E2B's results.

A chart that is not wholly of one known kind is "unknown", with no elements: a part of its data would pass for all.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

Chart = dict[str, Any]


def describe_figure(figure: Any) -> Chart:
    charts = [describe_axes(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if len(charts) == 1:
        return {**charts[0], "title": charts[0]["title"] or figure.get_suptitle() or None}
    return {"type": "superchart", "title": figure.get_suptitle() or None, "elements": charts}


def describe_axes(axes: Any) -> Chart:
    title = axes.get_title() or axes.get_title("left") or axes.get_title("right") or None
    if axes.name == "rectilinear" and not axes.images:
        for read in pie, bars, boxes, lines, scatter:
            if chart := read(axes):
                return {"title": title, **chart}
    return {"type": "unknown", "title": title, "elements": []}


def is_a(artist: object, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(artist).__mro__)


def name_of(artist: Any, fallback: str) -> str:
    """matplotlib starts the labels that it makes up with an underscore."""
    label = artist.get_label()
    return label if label and not label.startswith("_") else fallback


def drawn_lines(axes: Any) -> list[Any]:
    """Leave out guides such as `axhline`, and lines with no point to draw, as in seaborn's legends."""
    lines = [line for line in axes.lines if line.get_transform() == axes.transData]
    return [line for line in lines if any(math.isfinite(x + y) for x, y in line.get_xydata())]


def axis_labels(axes: Any) -> Chart:
    labels = {}
    for side, label in ("x", axes.get_xlabel()), ("y", axes.get_ylabel()):
        unit = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", label)
        labels.update({f"{side}_label": label or None, f"{side}_unit": unit and unit[1]})
    return labels


def scale_of(axis: Any) -> tuple[str, Callable[[float], object]]:
    """Return the scale's name, and what turns a position back into a value."""
    converter = type(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter).__name__
    if "Date" in converter:
        from matplotlib.dates import num2date

        return "datetime", lambda position: num2date(position).replace(tzinfo=None).isoformat()
    if "Period" in converter:  # pandas counts in its index's own steps
        from pandas import Period

        step = getattr(axis, "freq", None) or axis.axes.freq
        return "datetime", lambda position: Period(ordinal=int(position), freq=step).to_timestamp().isoformat()
    if "Category" in converter:
        return "categorical", axis.get_major_formatter()
    return axis.get_scale(), float


def label_at(axis: Any, position: float) -> str:
    """Return the label of the tick that a bar or a box stands at, or else its position."""
    scale, value = scale_of(axis)
    if scale == "categorical":
        return str(value(round(position)))
    named = is_a(axis.get_major_locator(), "FixedLocator") and not is_a(axis.get_major_formatter(), "ScalarFormatter")
    reach = 0.5 if named else 1e-9  # the bars of a group share one name
    for tick, label in zip(axis.get_ticklocs(), axis.get_ticklabels()):
        if abs(tick - position) < reach and scale != "datetime":
            return str(label.get_text())
    return str(value(position)) if scale == "datetime" else f"{position:.12g}"


def point_chart(axes: Any, kind: str, series: list[tuple[str, Any]]) -> Chart:
    chart, values = {"type": kind, **axis_labels(axes)}, []
    for side, axis in ("x", axes.xaxis), ("y", axes.yaxis):
        scale, value = scale_of(axis)
        ticks = axis.get_ticklocs()
        chart[f"{side}_scale"], chart[f"{side}_ticks"] = scale, [value(tick) for tick in ticks]
        chart[f"{side}_tick_labels"] = axis.get_major_formatter().format_ticks(ticks)
        values.append(value)
    if sum(len(points) for _, points in series) > 100_000:
        raise ValueError("too many points for a call's outputs")
    x_of, y_of = values
    chart["elements"] = [
        {"label": label, "points": [[x_of(x), y_of(y)] for x, y in points.tolist() if x is not None and y is not None]}
        for label, points in series
    ]
    return chart


def lines(axes: Any) -> Chart | None:
    found = drawn_lines(axes)
    if not found or axes.containers or any(is_a(item, "PathCollection") for item in axes.collections):
        return None
    return point_chart(axes, "line", [(name_of(line, f"Line {i}"), line.get_xydata()) for i, line in enumerate(found)])


def scatter(axes: Any) -> Chart | None:
    found = axes.collections
    if not found or drawn_lines(axes) or axes.containers or not all(is_a(item, "PathCollection") for item in found):
        return None
    groups = [(name_of(item, f"Group {i}"), item.get_offsets()) for i, item in enumerate(found)]
    return point_chart(axes, "scatter", groups)


def pie(axes: Any) -> Chart | None:
    wedges = [patch for patch in axes.patches if not is_a(patch, "Shadow")]
    if not wedges or not all(is_a(patch, "Wedge") for patch in wedges):
        return None
    slices = [{"label": name_of(w, ""), "angle": round(abs(w.theta2 - w.theta1), 4), "radius": w.r} for w in wedges]
    return {"type": "pie", "elements": slices}


def bars(axes: Any) -> Chart | None:
    groups = [group for group in axes.containers if is_a(group, "BarContainer")]
    if not groups or drawn_lines(axes) or any(is_a(item, "PathCollection") for item in axes.collections):
        return None
    elements = []
    for i, group in enumerate(groups):
        for bar in group:
            if group.orientation == "horizontal":
                label, value = label_at(axes.yaxis, bar.get_y() + bar.get_height() / 2), bar.get_width()
            else:
                label, value = label_at(axes.xaxis, bar.get_x() + bar.get_width() / 2), bar.get_height()
            elements.append({"label": label, "value": value, "group": name_of(group, f"Group {i}")})
    return {"type": "bar", **axis_labels(axes), "elements": elements}


def boxes(axes: Any) -> Chart | None:
    """A box plot leaves no container, so it is known by its parts. Each box has an outline, which is a line or a patch,
    and then lines in this order: two whiskers, two caps, the median, and markers for the outliers.
    """
    parts = [line for line in axes.lines if line.get_transform() == axes.transData]
    outlines = sum(is_a(patch, "PathPatch") for patch in axes.patches)
    elements: list[Chart] = []
    while parts:
        if not outlines and len(parts.pop(0).get_xydata()) not in (5, 11):  # with notches it has 11 corners
            return None
        strokes, parts = [line.get_xydata() for line in parts[:5]], parts[5:]
        if len(strokes) < 5 or any(len(stroke) != 2 for stroke in strokes):
            return None
        low, high, low_cap, high_cap, median = strokes
        along = 1 if median[0][1] == median[1][1] else 0  # the coordinate that holds the values
        position = low[0][1 - along]
        if any(point[1 - along] != position for point in (*low, *high)):
            return None
        if (low_cap[0][along], high_cap[0][along]) != (low[1][along], high[1][along]):
            return None
        markers = []
        while parts and parts[0].get_linestyle() == "None":  # the mean's, if it is shown, comes first
            markers.append(parts.pop(0).get_xydata()[:, along])
        outliers = [value for found in markers[-1:] for value in found if not low[1][along] <= value <= high[1][along]]
        elements.append({
            "label": label_at(axes.xaxis if along else axes.yaxis, position), "outliers": outliers,
            "min": low[1][along], "first_quartile": low[0][along], "median": median[0][along],
            "third_quartile": high[0][along], "max": high[1][along],
        })  # fmt: skip
    return {"type": "box_and_whisker", **axis_labels(axes), "elements": elements} if elements else None
