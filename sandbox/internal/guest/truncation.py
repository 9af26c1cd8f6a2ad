"""Keeps the start and the end of output that passes the cap, for a program that goes on."""

from __future__ import annotations

MARK = b"\n[... %d bytes left out ...]\n"
MARK_ROOM = len(MARK % 10**15) + 3  # and the rest of a character


class Stream:
    """What one stream wrote after the half of the cap that is passed on at once."""

    def __init__(self, cap: int) -> None:
        self.cap = cap
        self.sent = self.held = 0
        self.start, self.end = bytearray(), bytearray()

    def hold(self, piece: bytes) -> None:
        self.held += len(piece)
        self.start += piece[: self.cap - len(self.start)]
        self.end += piece
        del self.end[: -self.cap]

    def rest(self, room: int) -> bytes:
        """Return what was held, or as much of its two ends as fits, cut between characters."""
        if self.held <= room:
            return bytes(self.start)
        if room < MARK_ROOM:
            return b""
        room -= MARK_ROOM
        front = max(0, (room - self.sent) // 2)
        back = next_character(self.end, len(self.end) - (room - front))
        start, end = self.start[: next_character(self.start, front)], self.end[back:]
        return bytes(start + MARK % (self.held - len(start) - len(end)) + end)


def next_character(text: bytearray, at: int) -> int:
    for _ in range(3):
        if at < len(text) and text[at] & 0xC0 == 0x80:
            at += 1
    return at


class Truncation:
    def __init__(self, cap: int, kinds: list[bytes]) -> None:
        self.room, self.reserve = cap, cap - cap // 2
        self.streams = {kind: Stream(cap) for kind in kinds}

    def take(self, kind: bytes, piece: bytes) -> bytes:
        """Return the part to pass on now."""
        stream, now = self.streams[kind], piece[: self.room - self.reserve]
        self.room -= len(now)
        stream.sent += len(now)
        stream.hold(piece[len(now) :])
        return now

    def cuts(self) -> bool:
        return sum(stream.held for stream in self.streams.values()) > self.room

    def rests(self) -> list[tuple[bytes, bytes]]:
        """Share the room, so that a flood on one stream leaves the other its traceback."""
        rests, room, cuts = [], self.room, self.cuts()
        for i, (kind, stream) in enumerate(sorted(self.streams.items(), key=lambda item: item[1].held)):
            rest = stream.rest(room // (len(self.streams) - i) if cuts else room)
            rests.append((kind, rest))
            room -= len(rest)
        return rests
