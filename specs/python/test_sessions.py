"""Sessions and their files, with both clients; and results in a notebook."""

import asyncio
import html.parser
import os
import random

import brz
import pytest


@pytest.fixture(scope="module")
def session(client):
    with client.session(env={"WHO": "me"}) as session:
        yield session
    assert session.cleanup_success is True
    with pytest.raises(brz.NotFoundError):
        session.run("1")


def test_state_and_variables_stay_between_calls(session):
    session.run("import os; x = 6; open('made', 'w').write('here')")
    result = session.run("x * 7, os.environ['WHO']")
    assert (result.value, result.state_lost) == ("(42, 'me')", False)
    assert (result.outputs[0].main, result.outputs[0].data["text/plain"]) == (True, "(42, 'me')")
    assert result.model_extra == {}, "the server has a field that the client does not declare"
    assert session.run(command="echo $WHO; cat made").stdout == "me\nhere"


def test_a_session_is_listed_and_found_by_its_id(client, session):
    assert session.info() in client.sessions()
    assert session.info().profile == "default"
    session.run("y = 1")
    with client.session(session.id) as same:
        assert same.run("y").value == "1"
    assert session.run("y").value == "1"


def test_files_go_in_and_out_raw(session, tmp_path):
    large = random.Random(1).randbytes(17 << 20)  # over the limit on files in JSON
    (tmp_path / "in").write_bytes(large)
    session.put_file("large", tmp_path / "in")
    session.save_file("large", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == large
    session.delete_file("large")

    name = "a b/%2F é?#.txt"
    session.put_file(name, "né")
    assert session.get_file(name) == "né".encode()
    assert session.run(f"open({name!r}).read()").value == "'né'"
    listed = {file.name: file.size for file in session.files()}
    assert listed[name] == 3 and "large" not in listed
    session.put_file("empty", b"")
    assert session.get_file("empty") == b""


def test_a_failed_transfer_loses_nothing(session, tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(brz.NotFoundError):
        session.save_file("missing", tmp_path / "kept")
    assert (os.listdir(tmp_path), (tmp_path / "kept").read_text()) == (["kept"], "old")
    with pytest.raises(FileNotFoundError):
        session.put_file("a", tmp_path / "missing")
    with pytest.raises(brz.TooLargeError):
        session.put_file("a", bytes(50 << 20))
    for name in ("", ".", "..", "../..", "a/../.."):  # none may lead to the route that ends the session
        with pytest.raises(brz.InvalidRequestError):
            session.delete_file(name)
    assert session.run("1").ok


def test_an_async_session_must_be_opened():
    async def use():
        async with brz.AsyncClient() as client:
            await client.session().run("1")

    with pytest.raises(brz.Error, match="await client.session"):
        asyncio.run(use())


class Page(html.parser.HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.attributes, self.images, self.text = set(), set(), [], ""
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))
        self.images += [value.partition(",")[0] for name, value in attributes if name == "src"]

    def handle_data(self, text):
        self.text += text


MARKUP = "\"></pre><script>alert(1)<b onload='x'>&amp;"
DISPLAYS = f"""
import sys
markup = {MARKUP!r}
class Rich:
    def _repr_html_(self): return markup
    def __repr__(self): return "plain " + markup
print("out", markup); print("err", markup, file=sys.stderr)
open(markup.replace("/", ""), "w")
open("drawn.svg", "w").write("<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>")
Rich()
"""


def test_in_a_notebook_text_stays_text_and_a_chart_shows_once(sync_client):
    with sync_client.session(profile="data") as session:
        page = Page(session.run(DISPLAYS))
        chart = Page(session.run("import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()"))
        shown = Page(session.run("display('only once')"))
    assert (page.tags, page.attributes) == ({"pre", "img"}, {"style", "src"})
    assert all(f"{where} {MARKUP}" in page.text for where in ("out", "err", "plain"))
    assert page.images == ["data:image/svg+xml;base64"]
    assert chart.images == ["data:image/png;base64"]
    assert shown.text.count("only once") == 1

    forged = brz.Result(
        status=MARKUP, hint=MARKUP, files=[{"name": "a", "content": "", "media_type": "image/" + MARKUP}]
    )
    assert (Page(forged).tags, Page(forged).attributes) == ({"pre"}, {"style"})


def test_in_a_notebook_a_batch_is_a_table_and_a_task_shows_its_code(sync_client):
    code = f"print({MARKUP!r})"
    table = Page(
        sync_client.batch([{"expected_stdout": MARKUP}, {"expected_stdout": ""}, {"profile": "<i>"}], code=code)
    )
    assert table.tags == {"table", "tr", "th", "td", "pre"}
    assert "3 runs, 2 ok, 1 of 2 passed" in table.text and MARKUP in table.text and "not run: profile" in table.text
    task = Page(sync_client.ask(f"<<{code}>>"))
    assert task.tags == {"pre"} and task.text.startswith(code + MARKUP)
