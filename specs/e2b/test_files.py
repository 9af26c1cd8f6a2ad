import io
import random

import e2b
import httpx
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


@pytest.mark.parametrize("path", ["/tmp", "/work", "~", "/", "/etc/passwd"])
def test_what_cannot_be_removed_is_left_whole(small, path):
    small.commands.run("touch kept /tmp/kept")
    for call in small.files.remove, lambda path: small.files.rename(path, "/dev/shm/moved"):
        with pytest.raises(e2b.SandboxException, match="Only what is inside /home/user and /tmp"):
            call(path)
    assert small.commands.run("rm kept /tmp/kept && ls -A /dev/shm").stdout == ""


def test_a_file_in_tmp_needs_room_in_the_home_folder(small):
    small.commands.run("head -c 2M /dev/zero >/tmp/out; ! cat /dev/zero >full")
    for call in lambda: small.files.read("/tmp/out"), lambda: small.files.write("/tmp/out", CONTENT):
        with pytest.raises(e2b.NotEnoughSpaceException, match="^/tmp/out passes through /home/user"):
            call()
    small.files.remove("full")
    assert small.files.read("/tmp/out", format="bytes") == bytes(2 << 20)
    small.files.remove("/tmp/out")


def test_a_write_follows_no_link(small):
    small.commands.run("mkdir -p l/real && cd l && echo old >target && ln -s target file && ln -s real folder")
    small.files.write("l/file", "new")
    assert (small.files.read("l/file"), small.files.read("l/target")) == ("new", "old\n")
    with pytest.raises(e2b.InvalidArgumentException, match="link"):
        small.files.write("l/folder/a", "new")
    small.files.remove("l")


def test_the_addresses_that_the_sdk_makes_lead_nowhere(small):
    assert small.get_host(8000).endswith(".invalid")
    assert httpx.get(small.download_url("/etc/passwd")).status_code == 404
    assert httpx.post(small.upload_url("a"), files={"file": b"a"}).status_code == 404
