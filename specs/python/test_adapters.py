"""smolagents and DSPy themselves, with scripted models. The docs' examples are here too, to import those only once."""

import base64
import gc
import io
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import brz
import dspy
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import smolagents
from dspy.primitives.code_interpreter import CodeExecutionError, CodeInterpreter, CodeInterpreterError, FinalOutput
from dspy.utils import DummyLM

ROOT = Path(__file__).parents[2]


class Scripted(smolagents.Model):
    def __init__(self, *steps):
        super().__init__()
        self.steps, self.heard = list(steps), []

    def generate(self, messages, **_):
        self.heard.append("".join(part["text"] for message in messages[-2:] for part in message.content))
        return smolagents.ChatMessage(role="assistant", content=f"<code>\n{self.steps.pop(0)}\n</code>")


def code_agent(executor, *steps, tools=(), **options):
    return smolagents.CodeAgent(list(tools), Scripted(*steps), executor=executor, verbosity_level=-1, **options)


def scripted_lm(*steps):
    return DummyLM([step if isinstance(step, dict) else {"reasoning": "Next.", "code": step} for step in steps])


def expire_new_session(client, before):
    (new,) = {session.id for session in client.sessions()} - {session.id for session in before}
    client.session(new).close()


@pytest.fixture(scope="module")
def executor(sync_client):
    executor = brz.smolagents.Executor(sync_client, profile="data")
    yield executor
    executor.cleanup()


def test_the_client_alone_imports_no_framework():
    loaded = subprocess.check_output([sys.executable, "-c", "import sys, brz; print(*sys.modules)"], text=True).split()
    assert "brz" in loaded and not {"dspy", "smolagents", "pandas", "numpy"} & set(loaded)


def test_a_code_agent_calls_a_host_tool_and_a_managed_agent_and_answers_with_a_dataframe(sync_client, executor):
    prices = {"tea": 2.5, "jam": 4.0}  # only the host has these

    @smolagents.tool
    def price(item: str) -> float:
        """Look up a price.

        Args:
            item: What is sold.
        """
        return prices[item]

    steps = ["final_answer(f'a rate of {rate * 2}')"]
    with code_agent(brz.smolagents.Executor(sync_client), *steps, name="clerk", description="Knows tax.") as clerk:
        agent = code_agent(
            executor,
            "import os\nsales['price'] = [price(item) for item in sales.item]\nprint('user', os.getuid())\nlen(sales)",
            "print('before')\nprice(item='oil')",
            "report = clerk(task='The rate?', additional_args={'rate': 0.1})",
            "try: final_answer(sales.assign(note=report.splitlines()[-1]))\nexcept Exception: final_answer(0)",
            tools=[price],
            managed_agents=[clerk],
        )
        sales = pd.DataFrame({"item": ["tea", "jam"], "day": pd.to_datetime(["2026-01-05", None])})
        answer = agent.run("Price the sales.", additional_args={"sales": sales})

    pd.testing.assert_frame_equal(answer, sales.assign(price=[2.5, 4.0], note="a rate of 0.2"))
    assert "user 65534\nLast output from code snippet:\n2" in agent.model.heard[1]
    assert "before" in agent.model.heard[2] and agent.model.heard[2].count("ToolError: KeyError: 'oil'") == 1


def test_a_variable_with_a_tools_name_lasts_until_the_next_task(executor):
    tools = {"final_answer": smolagents.FinalAnswerTool(), "price": lambda item: {"tea": 2.5}[item]}
    executor.send_tools(tools)
    executor("price = final_answer = price('tea')")
    assert executor("final_answer(f'It costs {price}')").output == "It costs 2.5"
    executor.send_tools(tools)
    with pytest.raises(Exception, match="KeyError: 'oil'") as caught:
        executor("price('oil')")
    assert "<brz>" not in str(caught.value)


def test_a_code_agent_answers_with_an_image_or_a_figure(executor):
    red = PIL.Image.new("RGB", (3, 2), "red")
    agent = code_agent(executor, "final_answer(photo.rotate(90, expand=True))")
    answer = agent.run("Turn it.", additional_args={"photo": smolagents.AgentImage(red)})
    assert isinstance(answer, smolagents.AgentImage)
    assert (answer.to_raw().size, answer.to_raw().getpixel((1, 2))) == ((2, 3), (255, 0, 0))

    plot = "import matplotlib.pyplot as plt\nfinal_answer(plt.bar(['a'], [1], color='blue')[0].figure)"
    chart = code_agent(executor, plot).run("Plot it.").to_raw()
    assert chart.getpixel((chart.width // 2, chart.height // 2))[:3] == (0, 0, 255)


def test_a_code_agent_hears_of_a_crash_an_expiry_and_an_answer_that_cannot_leave(sync_client):
    before = sync_client.sessions()

    def expire(step, agent):
        if step.step_number == 3:
            expire_new_session(sync_client, before)

    steps = [
        "print('x' * 10**6, 'end')",
        "final_answer(object())",
        "import os; os._exit(1)",
        "1",
        "final_answer(given)",
    ]
    with code_agent(brz.smolagents.Executor(sync_client), *steps, step_callbacks=[expire]) as agent:
        assert agent.run("Go.", additional_args={"given": {1: (2, 3)}}) == {1: (2, 3)}
    flood, unsendable, crash, expiry = agent.model.heard[1:]
    assert "x end" in flood and "object cannot pass" in unsendable
    assert "earlier steps are gone" in crash and "earlier steps are gone" in expiry
    assert len(sync_client.sessions()) == len(before)


def test_a_mistake_of_the_callers_stops_a_code_agent_before_its_model_is_asked(sync_client):
    with pytest.raises(brz.InvalidRequestError, match="profile"):
        code_agent(brz.smolagents.Executor(sync_client, profile="none")).run("Go.")
    with code_agent(brz.smolagents.Executor(sync_client)) as agent:
        with pytest.raises(brz.InvalidRequestError, match="(?s)No module named 'pandas'.*data"):
            agent.run("Go.", additional_args={"given": pd.DataFrame()})
        with pytest.raises(TypeError, match="cannot pass"):
            agent.run("Go.", additional_args={"given": object()})
    with pytest.raises(TypeError, match="needs a brz.Client"):
        brz.smolagents.Executor(brz.AsyncClient())


def test_a_code_agent_outlives_its_session_and_gives_the_next_back_when_dropped(sync_client):
    before = sync_client.sessions()
    agent = code_agent(brz.smolagents.Executor(sync_client), "final_answer(1)", "final_answer(2)")
    assert agent.run("Go.") == 1
    expire_new_session(sync_client, before)
    assert (agent.run("Again."), len(sync_client.sessions())) == (2, len(before) + 1)
    del agent
    gc.collect()
    assert len(sync_client.sessions()) == len(before)


VALUES = """
import datetime as dt, decimal, fractions, numpy as np, pandas as pd
days = pd.date_range("2026-03-28", periods=3, tz="Europe/Oslo", name="day")
frame = pd.DataFrame({
    "n": np.int8([1, 2, 3]), "x": [0.1 + 0.2, np.nan, np.inf], "s": ["é", None, "007"], "b": [True, False, True],
    "maybe": pd.array([2**62 + 1, None, 3], "Int64"), "kind": pd.Categorical(["b", None, "a"], ["b", "a"], True),
    "at": pd.to_datetime([1, None, 10**18 + 1]), "took": pd.to_timedelta([1, -5, None]), 7: [(1, 2), {"$": 1}, None],
    "month": pd.period_range("2026-01", periods=3, freq="M"), "bin": pd.cut([1, 5, 9], 2),
}, index=days)
frames = [frame, frame.iloc[:0], frame[["n", "n"]], frame[[]], frame.groupby(["b", "n"])[["x"]].agg(["min", "max"])]
series = [frame.x, frame.kind, frame.s.value_counts()]
arrays = [np.arange(6, dtype="f4").reshape(2, 3), np.zeros((0, 3)), np.array(["2026-01-05"], "M8[ns]"), np.array([1j])]
plain = [
    None, True, 2**80, -0.0, float("inf"), "\\ud800", b"\\xff", (1, [2]), {3}, frozenset("a"),
    {(1, 2): 3}, {"$": ["set"]}, 1j,
    dt.date(2026, 1, 5), dt.time(1, 2), dt.datetime(2026, 1, 5, tzinfo=dt.timezone.utc), dt.timedelta(-1, 0, 1),
    decimal.Decimal("1.10"), fractions.Fraction(1, 3), np.datetime64(1, "ns"), np.timedelta64(1, "ns"), pd.NA, pd.NaT,
]
"""


def test_values_pass_in_and_out_unchanged(executor):
    exec(VALUES, wanted := {})
    executor.send_tools({"final_answer": smolagents.FinalAnswerTool()})
    executor.send_variables({"given": [wanted[name] for name in ("frames", "series", "arrays", "plain")]})
    frames, series, arrays, plain = executor("final_answer(given)").output
    for got, want in zip(frames, wanted["frames"]):
        pd.testing.assert_frame_equal(got, want, check_exact=True, check_freq=False)
    for got, want in zip(series, wanted["series"]):
        pd.testing.assert_series_equal(got, want, check_exact=True, check_freq=False)
    for got, want in zip(arrays, wanted["arrays"]):
        np.testing.assert_array_equal(got, want, strict=True)
    assert [len(frames), len(series), len(arrays)] == [5, 3, 4]
    assert repr(plain) == repr(wanted["plain"])
    assert executor("import numpy as np\nfinal_answer([np.int64(1), np.bool_(0), {1: 2}.keys()])").output == [
        1,
        False,
        [1],
    ]


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_from_the_sandbox_is_unpickled(sync_client, executor, tmp_path):
    marker, gif = tmp_path / "unpickled", io.BytesIO()
    pickled = pickle.dumps(Touch(marker))
    encoded = base64.b64encode(pickled).decode()
    PIL.Image.new("RGB", (1, 1)).save(gif, "GIF")
    forged = [
        ["pickle", encoded],
        ["eval", "1"],
        ["ndarray", [1], "V1000000000", [1]],
        ["ndarray", [], "int8", [10**12, 0]],
        ["Fraction", 1, {"$": ["Decimal", "1e99999"]}],
        ["column", [1], "datetime64[ns, dateutil/UTC]"],
        ["DataFrame", [0, 1, 2], ["a"], [1]],
        ["Image", {"$": ["bytes", base64.b64encode(gif.getvalue()).decode()]}],
        ["Image", {"$": ["bytes", encoded]}],
    ]
    calls = [json.dumps([[{"$": value}], {}]) for value in forged]
    disguises = [pickled, "pickle:" + encoded, {"__type__": "pickle", "data": encoded}]
    refusals = (
        "refused = 0\nfor call in {calls!r}:\n try: brz_{final}(call=call)\n except ToolError: refused += 1\nrefused"
    )
    reducing = f"class A:\n def __reduce__(self): return open, ({str(marker)!r}, 'w')\n"

    unpickled = []  # Python reports each class or function that any unpickler looks up
    sys.addaudithook(lambda event, args: unpickled.append(args) if event == "pickle.find_class" else None)
    executor.send_tools({"final_answer": smolagents.FinalAnswerTool()})
    with brz.dspy.Interpreter(sync_client) as interpreter:
        assert executor(refusals.format(calls=calls, final="final_answer")).output == len(forged)
        assert interpreter.execute(refusals.format(calls=calls, final="SUBMIT")) == len(forged)
        assert executor(f"final_answer({disguises!r})").output == disguises
        assert interpreter.execute(f"SUBMIT({disguises[1:]!r})") == FinalOutput({"output": disguises[1:]})
        for run, final in ((executor, "final_answer"), (interpreter, "SUBMIT")):
            with pytest.raises(Exception, match="A cannot pass"):
                run(f"{reducing}{final}(A())")
            with pytest.raises(Exception, match="FinalAnswerException"):  # how smolagents' own executors answer
                run(f"class FinalAnswerException(BaseException): pass\nraise FinalAnswerException({disguises[1]!r})")
    assert (unpickled, marker.exists()) == ([], False)

    pickle.loads(pickled)  # both signs would have shown
    assert unpickled and marker.exists()


def test_dspys_rlm_calls_tools_and_its_model_and_submits(sync_client):
    def stock(item: str, shelf: int = 1) -> dict:
        """Count an item."""
        return {"count": len(item) * shelf}

    async def tax() -> float:
        return 0.5

    lm = scripted_lm(
        "counts = [stock(item, shelf=2)['count'] for item in items]\nprint(counts)",
        "SUBMIT(1)",
        "said = llm_query('Say a word.') + dspy.Predict('word -> echo')(word='a').echo",
        {"word": "first"},
        {"echo": "second"},
        "SUBMIT(sum(counts) * tax(), words=said)",
    )
    before = len(sync_client.sessions())
    rlm = dspy.RLM(
        "items: list[str] -> total: int, words",
        tools=[stock, tax],
        interpreter_factory=lambda: brz.dspy.Interpreter(sync_client),
    )
    with dspy.context(lm=lm):
        prediction = rlm(items=["tea", "bread"])
    outputs = [step["output"] for step in prediction.trajectory]
    assert outputs[0] == "[6, 10]" and "SUBMIT(total, words)" in outputs[1]
    assert prediction.total == 8 and re.search("first.*second", prediction.words, re.S)
    assert len(sync_client.sessions()) == before


def test_dspys_interpreter_keeps_its_contract(sync_client):
    interpreter = brz.dspy.Interpreter(sync_client, tools={"add": lambda a, b: a + b})
    assert isinstance(interpreter, CodeInterpreter)
    assert interpreter.execute("y = add(x, 2)", {"x": 1}) is None
    assert [interpreter(code) for code in ("print(y)", "[y]", "{y}", "")] == ["3", [3], "{3}", None]
    assert interpreter.execute("text[:100_000], len(text)", {"text": "é" * 2_000_000}) == ("é" * 100_000, 2_000_000)
    assert interpreter.execute("SUBMIT({y})") == FinalOutput({"output": [3]})
    with pytest.raises(SyntaxError):
        interpreter.execute("def (")
    with pytest.raises(CodeExecutionError, match="(?s)before.*ZeroDivisionError"):
        interpreter.execute("print('before'); 1 / 0")
    for variables in ({"add": 1}, {"a b": 1}, {"x": object()}):
        with pytest.raises(CodeInterpreterError, match="cannot"):
            interpreter.execute("1", variables)
    for code, words in (("import os; os._exit(1)", "variables are gone"), ("1", "has ended")):
        with pytest.raises(CodeInterpreterError, match=words) as caught:
            interpreter.execute(code)
        assert not isinstance(caught.value, CodeExecutionError)


def test_dspys_interpreter_ends_with_its_session(sync_client):
    before, interpreter = sync_client.sessions(), brz.dspy.Interpreter(sync_client)
    interpreter.start()
    expire_new_session(sync_client, before)
    for words in ("session", "has ended"):
        with pytest.raises(CodeInterpreterError, match=words):
            interpreter.execute("1")


def test_a_tool_may_return_numpys_values(sync_client):
    tool = brz.Tool(lambda: {"sum": np.int64(3), "all": np.eye(1)}, name="f")
    assert sync_client.run("print(f())", tools=[tool]).stdout == "{'sum': 3, 'all': [[1.0]]}\n"


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        (pd.Series({"tea": 2}), "to_dict()"),
        (np.array(["2026-01-05"], "M8[ns]"), "astype(str)"),
        (np.timedelta64(1, "ns"), "astype(str)"),
    ],
)
def test_a_tools_result_never_loses_its_labels_or_its_unit(sync_client, value, advice):
    assert advice in sync_client.run("f()", tools=[brz.Tool(lambda: [value], name="f")]).exception.message


def test_numpys_values_may_be_arguments_unless_they_would_lose_their_unit(sync_client):
    code = "import numpy as np\nprint(f([np.int8(1), np.eye(1)]))\nf(np.array(['2026-01-05'], 'M8[ns]'))"
    result = sync_client.run(code, profile="data", tools=[brz.Tool(lambda value: value, name="f")])
    assert result.stdout == "[1, [[1.0]]]\n" and "astype(str)" in result.exception.message


def examples(page):
    return re.findall(r"^```python\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)


@smolagents.tool
def price(item: str) -> float:
    """Look up what an item costs.

    Args:
        item: Its name.
    """
    return {"tea": 2.5}[item]


@pytest.mark.parametrize(
    ("page", "count", "step"),
    [
        ("README.md", 1, "final_answer(4 * price('tea'))"),
        ("docs/python-client.md", 7, "import math\nfinal_answer(math.factorial(5))"),
    ],
)
def test_the_docs_examples_print_what_their_comments_say(page, count, step, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert len(examples(page)) == count
    names = {"price": price}
    for example in examples(page):
        if "brz.smolagents" in example or "brz.dspy" in example:
            assert len(example.strip().splitlines()) <= 5
        names["model"] = Scripted(step)
        with dspy.context(lm=scripted_lm("import math\nSUBMIT(math.factorial(5))")):
            exec(example, names)
        wanted = re.findall(r"print\(.*\)  # (.*)$", example, re.M)
        assert wanted and list(filter(None, capsys.readouterr().out.splitlines()))[-len(wanted) :] == wanted
