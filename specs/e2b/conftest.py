"""What the tests share. suite_test.go starts the servers, and sets the SDK's variables."""

import os
import socket

import pytest

if [name for _, name in socket.if_nameindex()] != ["lo"] or not all(
    os.environ.get(name, "").startswith("http://127.0.0.1:") for name in ("E2B_API_URL", "E2B_SANDBOX_URL")
):
    pytest.exit("these tests run only where the SDK cannot leave loopback: use `go test ./specs/e2b`", 2)

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")

from e2b_code_interpreter import Sandbox


@pytest.fixture(scope="session")
def box():
    """A sandbox of E2B's default template."""
    with Sandbox.create(timeout=1200) as box:
        yield box


@pytest.fixture(scope="session")
def small():
    """One of the profile `default`, which has no IPython."""
    with Sandbox.create("default", timeout=1200, envs={"KEPT": "é"}, metadata={"who": "a b&c=é%", "empty": ""}) as box:
        yield box
