import base64

import e2b
import pytest
from e2b_code_interpreter import Sandbox


def test_output_streams_in_whole_lines_and_an_interrupt_keeps_the_state(box):
    class Heard(Exception):
        pass

    def hang_up(message):
        raise Heard(message.line)

    with pytest.raises(Heard, match="^a 1\n$"):
        box.run_code("import time; kept = 41; print('a', 1); time.sleep(100)", on_stdout=hang_up)
    with pytest.raises(Heard, match="^no end$"):
        box.run_code("print('no end', end=''); time.sleep(100)", on_stdout=hang_up)
    with pytest.raises(e2b.TimeoutException):
        box.run_code("time.sleep(100)", timeout=0.3)
    assert box.run_code("kept + 1", timeout=50).text == "42"


def test_text_arrives_whole(small):
    text = "a\u2028b\u2029c\x85d\x1ce\r\n\0é😀\n"
    run = small.run_code(f"import sys; print({text!r}, end=''); print('oh', file=sys.stderr); 'it'")
    assert ("".join(run.logs.stdout), run.logs.stderr, run.text) == (text, ["oh\n"], "it")
    assert small.run_code("").error is None


def test_an_error_is_whole_and_is_not_in_the_logs(box):
    run = box.run_code("raise KeyError('x' * 200_000)")
    assert (run.error.name, len(run.error.value), run.logs.stderr) == ("KeyError", 200_002, [])
    assert len(box.run_code("raise ValueError('x' * 2_000_000)").error.value) == 1 << 20
    assert "<cell " in run.error.traceback
    assert box.run_code("1").execution_count == run.execution_count + 2
    assert (error := box.run_code("exit(3)").error) and (error.name, error.value) == ("SystemExit", "3")


def test_a_limit_is_an_error_or_a_note(small):
    run = small.run_code("print('line\\n' * 50_000); 1")
    assert run.text == "1" and "middle of the output is left out" in "".join(run.logs.stderr)
    error = small.run_code("gone = b'x' * (1 << 30)").error
    assert error.name == "MemoryError" and "variables" in error.value
    assert small.run_code("import os; os.getcwd()").text == "/home/user"


def test_outputs_that_are_left_out_have_a_note_beside_a_file_in_tmp(small):
    run = small.run_code("open('/tmp/kept', 'w').close()\nfor i in range(1001): display(i)")
    (note,) = run.logs.stderr
    assert note.startswith("brz: Some of what was displayed is left out") and "/tmp" not in note


def test_a_text_that_is_cut_has_a_note(box, small):
    for sandbox in box, small:
        whole, cut = sandbox.run_code("'é' * 65_531 + '...'"), sandbox.run_code("'é' * 65_535")
        assert (whole.text, whole.logs.stderr) == ("é" * 65_531 + "...", [])
        assert "cut at 65,536 characters" in cut.logs.stderr[0]


def test_the_profile_bounds_the_time_of_a_call():
    with Sandbox.create("brief") as box:
        assert box.run_code("while True: pass").error.name == "TimeoutError"
        with pytest.raises(e2b.TimeoutException, match="profile's time limit"):
            box.commands.run("sleep 100")


def test_nothing_is_installed_or_fetched(box):
    assert "brz image build" in "".join(box.run_code("!pip install cowsay").logs.stdout)
    assert "brz image build" in box.run_code("import cowsay").error.traceback
    with pytest.raises(e2b.CommandExitException, match="brz image build"):
        box.commands.run("pip install cowsay")
    error = box.run_code("import socket; raise socket.gaierror(-3, 'Temporary failure in name resolution')").error
    assert "no network" in error.traceback


def test_variables_of_a_sandbox_and_of_a_call(small):
    code = "import os; os.environ['KEPT'] + os.environ.get('ONCE', '-')"
    assert small.run_code(code, envs={"KEPT": "a", "ONCE": "b"}).text == "ab"
    assert small.run_code(code).text == "é-"
    assert small.commands.run("echo $KEPT$ONCE", envs={"ONCE": "c"}).stdout == "éc\n"


def test_contexts(small):
    small.files.make_dir("sub")
    context = small.create_code_context(cwd="/home/user/sub")
    assert [(c.id, c.cwd) for c in small.list_code_contexts()] == [("default", "/home/user"), (context.id, context.cwd)]
    small.run_code("x = 'main'")
    run = small.run_code("import os; x = os.getcwd(); x", context=context)
    assert (run.text, run.execution_count) == ("/home/user/sub", 1)
    small.restart_code_context(context)
    assert small.run_code("x", context=context).error.name == "NameError"
    small.remove_code_context(context)
    with pytest.raises(e2b.NotFoundException, match="no context"):
        small.run_code("1", context=context)
    assert small.run_code("x").text == "main"

    nowhere = small.create_code_context(cwd="/nowhere")
    assert "/nowhere" in small.run_code("1", context=nowhere).error.value
    more = [small.create_code_context() for _ in range(7)]
    with pytest.raises(e2b.SandboxException, match="8 contexts"):
        small.create_code_context()
    for context in nowhere, *more:
        small.remove_code_context(context)


def test_rich_results(box):
    run = box.run_code("""
        import numpy as np, pandas as pd
        from IPython.display import Markdown
        from PIL import Image
        display(Markdown("*a*"), {"n": np.int64(1), 2: [None]}, [object()])
        display({"x/y": "z"}, raw=True)
        Image.new("RGB", (2, 2)).show()
        pd.DataFrame({"n": [1.5, None], "day": pd.to_datetime(["2024-01-02", None])})
    """)
    markdown, as_json, no_json, other, picture, table = run.results
    assert (markdown.markdown, as_json.json, no_json.json) == ("*a*", {"n": 1, "2": [None]}, None)
    assert other.extra == {"x/y": "z"} and base64.b64decode(picture.png).startswith(b"\x89PNG")
    assert table.data == {"n": [1.5, None], "day": ["2024-01-02T00:00:00", None]} and "<table" in table.html
    assert [result.is_main_result for result in run.results] == [False] * 5 + [True]
    assert run.logs.stdout == [] and not box.files.exists("figure-1.png")


def test_a_chart_has_its_data_or_is_unknown(box):
    run = box.run_code("""
        import matplotlib.pyplot as plt, pandas as pd
        _, axes = plt.subplots(2, 4, dpi=20)
        a, b, c, d, e, f, g, h = axes.flat
        a.plot(["x", "y"], [1, 2], label="up"); a.axhline(1); a.set(title="A", ylabel="Mass (kg)")
        pd.Series([3, 4], pd.date_range("2024-01-01", periods=2)).plot(ax=b)
        pd.DataFrame({"p": [1, 2], "q": [3, -4]}, ["x", "y"]).plot.barh(ax=c)
        d.scatter([1], [2])
        e.pie([3, 1], labels=["x", "y"])
        f.boxplot([[1, 2, 3, 4, 50]], labels=["x"], showmeans=True, orientation="horizontal")
        g.bar([1], [1]); g.plot([1, 2])
        h.imshow([[1]])
        plt.show()
    """)
    assert run.error is None and run.results[0].png
    line, days, bars, dots, pie, boxes, mixed, image = (chart.to_dict() for chart in run.results[0].chart.elements)
    assert (line["title"], line["y_unit"], line["x_scale"]) == ("A", "kg", "categorical")
    assert line["elements"] == [{"label": "up", "points": [["x", 1], ["y", 2]]}]
    assert days["elements"][0]["points"] == [["2024-01-01T00:00:00", 3], ["2024-01-02T00:00:00", 4]]
    assert [(bar["group"], bar["label"], bar["value"]) for bar in bars["elements"]] == [
        ("p", "x", 1), ("p", "y", 2), ("q", "x", 3), ("q", "y", -4),
    ]  # fmt: skip
    assert (dots["type"], dots["elements"][0]["points"]) == ("scatter", [[1, 2]])
    assert [(part["label"], part["angle"]) for part in pie["elements"]] == [("x", 270), ("y", 90)]
    assert boxes["elements"] == [
        {"label": "x", "min": 1, "first_quartile": 2, "median": 3, "third_quartile": 4, "max": 4, "outliers": [50]}
    ]
    assert mixed == image == {"type": "unknown", "title": None, "elements": []}


def test_an_agent_of_smolagents():
    from smolagents import ChatMessage, CodeAgent, Model, tool

    @tool
    def total(numbers: list) -> float:
        """Adds numbers.

        Args:
            numbers: What to add.
        """
        import numpy

        return float(numpy.sum(numbers))

    class Scripted(Model):
        steps = ["n = total(given)\nprint('sum', n)", "1 / 0", "final_answer({'n': n, 'long': 'x' * 100_000})"]

        def generate(self, messages, **_):
            self.heard = str(messages)
            return ChatMessage(role="assistant", content=f"<code>{self.steps.pop(0)}</code>")

    model = Scripted()
    with CodeAgent([total], model, executor_type="e2b", additional_authorized_imports=["pandas"]) as agent:
        assert type(agent.python_executor).__name__ == "E2BExecutor"
        sandbox = agent.python_executor.sandbox
        assert agent.run("add", additional_args={"given": [40, 2]}) == {"n": 42, "long": "x" * 100_000}
    assert "sum 42.0" in model.heard and "ZeroDivisionError" in model.heard
    assert not sandbox.is_running()
