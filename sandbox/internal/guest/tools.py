"""The program's end of tool calls: a function for each tool, which calls relay.py over a Unix socket.

Each call has a connection of its own, so threads, forks and tasks need no lock, and a call that is
interrupted only has to hang up. This file imports nothing of the supervisor's, since a new interpreter
loads it alone, and only modules written in C, which a program's files cannot have replaced.
"""

from __future__ import annotations

import _json
import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Offer = dict[str, Any]  # a request's tools, and the limits on their calls

CODE = sys._getframe().f_code  # this module's, for a new interpreter
ADDRESS = b"\0brz-tools"  # in no folder, and only in this container
RESULT = b"R"  # the first byte of an answer that is not an error
PIECE = 1 << 16
POSTPONED_ANNOTATIONS = 0x1000000  # the flag of `from __future__ import annotations`


class ToolError(Exception):
    """A call of a tool failed."""

    __module__ = "builtins"


class Bare(str):
    """A type or a default as text, which a signature shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


class Decoding:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def sockets() -> Any:
    """Import `_socket`, and leave it out of the modules that a later program with no tools sees."""
    known = "_socket" in sys.modules
    import _socket

    if not known:
        del sys.modules["_socket"]
    return _socket


class Toolbox:
    """The tools on offer in this interpreter."""

    def __init__(self) -> None:
        self.socket: Any = None  # the module, once a request has had tools
        self.offer: Offer = {}
        self.declared: dict[str, dict[str, Any]] = {}
        self.placed: list[tuple[dict[str, Any], str, object]] = []
        self.places: tuple[object, Any] = None, None  # an event loop, and its semaphore

    def install(self, offer: Offer | None) -> None:
        """Take away the last request's tools, and name this one's. Neither touches a variable of the program's."""
        for names, name, function in self.placed:
            if names.get(name) is function:
                del names[name]
        self.placed, self.declared = [], {}
        if not offer:
            return
        self.socket = self.socket or sockets()
        self.offer, self.declared = offer, {tool["name"]: tool for tool in offer["declared"]}
        vars(builtins)["ToolError"] = ToolError
        for name, tool in self.declared.items():
            # Every module would miss a built-in function that a tool had replaced.
            module = sys.modules["__main__"] if name in vars(builtins) else builtins
            function = self.function(tool, module.__name__)
            vars(module).setdefault(name, function)
            self.placed.append((vars(module), name, function))

    def function(self, tool: dict[str, Any], module: str) -> object:
        name = tool["name"]

        def call(*args: object, **keywords: object) -> object:
            try:
                return self.call(name, self.request(name, args, keywords))
            except (ToolError, KeyboardInterrupt) as error:
                error.__traceback__ = None  # the traceback ends at the program's own line
                raise

        async def call_async(*args: object, **keywords: object) -> object:
            try:
                return await self.call_async(name, self.request(name, args, keywords))
            except ToolError as error:
                error.__traceback__ = None
                raise

        names: dict[str, Any] = {}
        exec(compile(tool["source"], "<tool>", "exec", POSTPONED_ANNOTATIONS, dont_inherit=True, optimize=0), names)
        shown, types = names[name], {kind.__name__: kind for kind in (str, int, float, bool, list, dict)}
        shown.__annotations__ = {key: types.get(text) or Bare(text) for key, text in shown.__annotations__.items()}
        shown.__defaults__ = tuple(map(show_default, shown.__defaults__ or ()))
        shown.__kwdefaults__ = {key: show_default(value) for key, value in (shown.__kwdefaults__ or {}).items()}
        function: Any = call_async if tool["async"] else call
        function.__name__ = function.__qualname__ = name
        function.__module__, function.__doc__, function.__annotations__ = module, shown.__doc__, shown.__annotations__
        function.__wrapped__ = shown  # where `inspect` and `help` find the signature
        return function

    def request(self, name: str, args: tuple[object, ...], keywords: dict[str, object]) -> bytes:
        """Return what is sent for a call. A function kept from an earlier cell goes by its name."""
        if name not in self.declared:
            raise ToolError(f"{name} is not among the tools of this call")
        arguments = {key: value for key, value in bind(self.declared[name], args, keywords).items() if value is not ...}
        encode: Any = _json.make_encoder(
            {}, plain, _json.encode_basestring, None, ":", ",", sort_keys=False, skipkeys=False, allow_nan=False
        )
        try:
            encoded = "".join(encode(arguments, 0)).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise ToolError(f"the arguments of {name} must be JSON: {error}") from None
        if len(encoded) > (limit := self.offer["bytes"]):
            raise ToolError(f"the arguments of {name} have {len(encoded)} bytes, and the limit is {limit}")
        return b"%b%b\n%b" % ((len(name) + 1 + len(encoded)).to_bytes(4, "big"), name.encode(), encoded)

    def call(self, name: str, request: bytes) -> object:
        answer = bytearray()
        connection = self.socket.socket(self.socket.AF_UNIX)
        try:
            connection.settimeout(None)  # whatever default the program has set
            connection.connect(ADDRESS)
            connection.sendall(request, self.socket.MSG_NOSIGNAL)
            while not is_whole(answer) and (piece := connection.recv(PIECE)):
                answer += piece
        except ConnectionError:
            pass
        finally:
            connection.close()
        return result(name, answer)

    async def call_async(self, name: str, request: bytes) -> object:
        import asyncio

        loop, answer = asyncio.get_running_loop(), bytearray()
        owner, places = self.places
        if owner is not loop:  # without it, thousands of tasks would use up the open files
            self.places = _, places = loop, asyncio.Semaphore(self.offer["at_once"])
        async with places:
            connection = self.socket.socket(self.socket.AF_UNIX)
            try:
                connection.settimeout(None)
                connection.connect(ADDRESS)
                connection.setblocking(False)
                await loop.sock_sendall(connection, request)
                while not is_whole(answer) and (piece := await loop.sock_recv(connection, PIECE)):
                    answer += piece
            except ConnectionError:
                pass
            finally:
                if not loop.is_closed():  # before 3.12 a cancelled task leaves these until the loop's next turn
                    loop.remove_reader(connection.fileno())
                    loop.remove_writer(connection.fileno())
                connection.close()
        return result(name, answer)


def show_default(value: object) -> object:
    return Bare("...") if value is ... else value


def bind(tool: dict[str, Any], args: tuple[object, ...], keywords: dict[str, object]) -> dict[str, object]:
    """Name the arguments. One dict is all of them, unless it can only be meant as the first."""
    name, order = tool["name"], tool["order"]
    if len(args) == 1 and not keywords and isinstance(given := args[0], dict):
        if not tool["dict_first"] or (given and set(tool["required"]) <= given.keys() <= set(order)):
            return given
    if len(args) > len(order):
        raise ToolError(f"{name} takes {len(order)} positional arguments at most, and was given {len(args)}")
    for key in order[: len(args)]:
        if key in keywords:
            raise ToolError(f"{name} was given {key!r} twice")
    return {**dict(zip(order, args)), **keywords}


def plain(value: Any) -> object:
    """Let numpy's numbers and arrays through, which a program has wherever it has used pandas."""
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        if value.dtype.kind in "mM":  # tolist() may give bare nanoseconds
            raise TypeError(f"convert the {value.dtype} with astype(str)")
        return value.tolist()
    raise TypeError(f"convert the {type(value).__name__} to strings, numbers, lists or dicts")


def is_whole(message: bytearray) -> bool:
    """Say whether all of a call or of an answer has come. Each starts with four bytes for the size of the rest."""
    return len(message) >= 4 + int.from_bytes(message[:4], "big")


def result(name: str, answer: bytearray) -> object:
    if not is_whole(answer):
        raise ToolError(f"the call that offered {name} has ended")
    text = str(memoryview(answer)[5:], "utf-8", "replace")
    if answer[4:5] != RESULT:
        raise ToolError(text)
    try:
        return _json.make_scanner(Decoding)(text, 0)[0]  # type: ignore[arg-type]
    except (ValueError, RecursionError) as error:
        raise ToolError(f"Python cannot read the result of {name}: {error}") from None


toolbox = Toolbox()
