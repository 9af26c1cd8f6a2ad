import io
import random

import e2b
import pytest

CONTENT = random.Random(1).randbytes(1 << 20)


@pytest.mark.parametrize(
    ("name", "path", "options"),
    [
        ("a/b.bin", "/home/user/a/b.bin", {}),
        ("~/é \"'$x%22.bin", "/home/user/é \"'$x%22.bin", {"use_octet_stream": True}),
        ("/home/user/x/../c.bin", "/home/user/c.bin", {"gzip": True}),
        ("/tmp/d/e.bin", "/tmp/d/e.bin", {}),
        ("back\\slash", "/home/user/back\\slash", {}),
    ],
)
def test_a_file_goes_in_and_out(small, name, path, options):
    assert small.files.write(name, CONTENT, **options).path == path
    assert small.files.read(name, format="bytes") == CONTENT
    assert small.run_code(f"import os; os.path.getsize({path!r})").text == str(len(CONTENT))
    small.files.remove(name)
    assert not small.files.exists(name)
    assert not [entry for entry in small.files.list("~") if entry.name.startswith(".")]


def test_folders(small):
    files = small.files
    written = files.write_files([{"path": 't/a "1".txt', "data": "é"}, {"path": "t/u/b.txt", "data": ""}])
    assert [file.name for file in written] == ['a "1".txt', "b.txt"]
    files.write("t/u/c.txt", io.BytesIO(b"streamed"))
    assert files.make_dir("t/v/w") and not files.make_dir("t/v")
    small.commands.run("ln -s u/c.txt t/link")
    assert b"".join(files.read("t/link", format="stream")) == b"streamed"
    assert [(entry.name, entry.type.value) for entry in files.list("t")] == [
        ('a "1".txt', "file"), ("link", "symlink"), ("u", "dir"), ("v", "dir"),
    ]  # fmt: skip
    assert len(files.list("t", depth=2)) == 7
    info = files.get_info("t/u/c.txt")
    assert (info.path, info.size, info.permissions, info.owner) == ("/home/user/t/u/c.txt", 8, "-rw-r--r--", "user")
    assert abs(info.modified_time - small.get_info().started_at).total_seconds() < 1200

    assert files.rename("t/u", "/tmp/new/u").path == "/tmp/new/u"
    assert files.read("/tmp/new/u/c.txt") == "streamed" and not files.exists("t/u")
    files.remove("t")
    files.remove("t")
    assert not files.exists("t")


def test_a_listing_longer_than_the_limit_on_output(small):
    small.commands.run("mkdir /tmp/many && touch /tmp/many/{1000..1999}")
    assert [entry.name for entry in small.files.list("/tmp/many")] == [str(n) for n in range(1000, 2000)]
    small.files.remove("/tmp/many")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda files: files.read("none"), e2b.FileNotFoundException, "/home/user/none"),
        (lambda files: files.read("/tmp/none"), e2b.FileNotFoundException, "/tmp/none"),
        (lambda files: files.list("none"), e2b.FileNotFoundException, "none"),
        (lambda files: files.rename("none", "b"), e2b.FileNotFoundException, "none"),
        (lambda files: files.read("/tmp"), e2b.InvalidArgumentException, "folder"),
        (lambda files: files.write("/tmp", "a"), e2b.SandboxException, "/tmp"),
        (lambda files: files.write("/etc/a", "a"), e2b.SandboxException, "only /home/user and /tmp"),
        (lambda files: files.write("/tmp/big", bytes(17 << 20), gzip=True), e2b.NotEnoughSpaceException, "/tmp/big"),
        (lambda files: files.write("big", bytes(41 << 20)), e2b.NotEnoughSpaceException, "big"),
        (lambda files: files.write("a", "b", user="root"), e2b.InvalidArgumentException, "not root"),
    ],
)
def test_an_error_names_its_cause_and_leaves_nothing(small, call, error, words):
    with pytest.raises(error, match=words):
        call(small.files)
    assert small.commands.run("ls -A . /tmp").stdout.count(".e2b-") == 0
