"""Results as HTML, for notebooks.

A script in a notebook's page can run code on the notebook's machine. So nothing that a program or a model wrote is
ever markup: its text is escaped, inside <pre> where MathJax does not look, and its pictures are <img> elements.
"""

from __future__ import annotations

import base64
import html
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Answer, Batch, BatchResult, Execution, File

MAX_ROWS = 50
MAX_TEXT = 64 << 10
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")

# Backgrounds are translucent, so that they suit a light theme and a dark one.
PLAIN = "white-space:pre-wrap;text-align:left;margin:4px 0"
FAULT = PLAIN + ";background:rgba(255,0,0,.1)"
CODE = PLAIN + ";background:rgba(128,128,128,.12)"
WORDS = PLAIN + ";font:inherit"
NOTE = PLAIN + ";opacity:.65"


def execution(result: Execution, pictures: bool = True) -> str:
    """Show all but `outputs`, each of which also arrives as text or as a file."""
    parts = [text(result.stdout), *(image(file) for file in result.files if pictures and file.media_type in PICTURES)]
    parts.append(text(result.value or ""))
    notes = [verdict(result), result.hint]
    notes += [f"{file.name} ({file.size:,} bytes)" for file in result.files[:MAX_ROWS]]
    notes += [f"and {len(result.files) - MAX_ROWS} more files"] if len(result.files) > MAX_ROWS else []
    notes += [f"{name} was left behind" for name in result.files_omitted]
    return "".join(parts) + text(result.stderr, FAULT) + text("\n".join(filter(None, notes)), NOTE)


def verdict(result: Execution) -> str:
    if failure := getattr(result, "error", None):
        return f"not run: {failure.message}"
    facts = {
        str(result.status): True,
        "passed": getattr(result, "passed", None) is True,
        "not passed": getattr(result, "passed", None) is False,
        f"exit code {result.exit_code}": result.exit_code,
        str(result.signal): result.signal,
        "output cut": result.output_limited,
        "variables lost": result.state_lost,
        "removal not confirmed": result.cleanup_success is False,
        f"{result.duration_ms:,.0f} ms": True,
    }
    return ", ".join(fact for fact, holds in facts.items() if holds)


def answer(task: Answer) -> str:
    return (
        text(task.generated_code, CODE)
        + (execution(task.execution) if task.execution else "")
        + text(task.error.message if task.error else "", FAULT)
        + text(task.file_notes, NOTE)
        + text(f"{task.model}, attempt {len(task.attempts)}", NOTE)
    )


def steps(task: Answer) -> str:
    """Show the answer and its charts first, with the steps folded beneath them."""
    failure = task.error.message if task.error else ""
    removal = "The session's removal was not confirmed." if task.cleanup_success is False else ""
    folded = "".join(
        f"<details><summary>Step {step.attempt}: {html.escape(step.execution.status)}</summary>"
        f"{text(step.text, WORDS)}{text(step.generated_code, CODE)}"
        f"{execution(step.execution, pictures=False)}</details>"
        for step in task.attempts
    )
    return (
        text(task.answer or "", WORDS)
        + text("\n".join(filter(None, [task.warning, failure, removal])), FAULT)
        + "".join(image(file) for file in task.files if file.media_type in PICTURES)
        + text(task.file_notes, NOTE)
        + folded
        + text(task.model, NOTE)
    )


def batch(runs: Batch) -> str:
    rows = "".join(row(index, result) for index, result in enumerate(runs.results[:MAX_ROWS]))
    summary = f"{len(runs.results)} runs, {sum(result.ok for result in runs.results)} ok"
    if judged := [result.passed for result in runs.results if result.passed is not None]:
        summary += f", {sum(judged)} of {len(judged)} passed"
    summary += "" if runs.cleanup_success else ", removal not confirmed"
    summary += f"; the first {MAX_ROWS} are shown" if len(runs.results) > MAX_ROWS else ""
    return f"<table><tr><th>Run</th><th>Verdict</th><th>Output</th></tr>{rows}</table>{text(summary, NOTE)}"


def row(index: int, result: BatchResult) -> str:
    printed = text(result.stdout, limit=200) + text(result.stderr.rstrip().rpartition("\n")[2], FAULT, limit=200)
    return f"<tr><td>{index}</td><td>{text(verdict(result))}</td><td>{printed}</td></tr>"


def image(file: File) -> str:
    source = f"data:{file.media_type};base64,{base64.b64encode(file.content).decode()}"
    return f'<img style="display:block;max-width:100%" src="{source}">'


def text(content: str, style: str = PLAIN, limit: int = MAX_TEXT) -> str:
    if len(content) > limit:
        content = f"{content[:limit]}... ({len(content) - limit:,} more characters)"
    return f'<pre style="{style}">{html.escape(content)}</pre>' if content else ""
