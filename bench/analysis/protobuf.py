"""The wire format of protocol buffers, for making XPlane files without XLA's schema."""

from collections.abc import Iterator

Value = int | str | bytes


def varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    out = bytearray()
    while number >= 128:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
    return bytes(out)


def field(number: int, value: Value) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def read_varint(message: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number |= (message[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if message[at - 1] < 128:
            return number, at


def fields(message: bytes) -> Iterator[tuple[int, int, bytes, bytes]]:
    """Each field's number, its integer or its bytes, and the whole field as it is written."""
    at = 0
    while at < len(message):
        start = at
        tag, at = read_varint(message, at)
        integer, at = read_varint(message, at) if tag & 7 in (0, 2) else (0, at)
        size = {0: 0, 1: 8, 2: integer, 5: 4}[tag & 7]
        at += size
        yield tag >> 3, integer, message[at - size : at], message[start:at]


def integer_in(message: bytes, wanted: int) -> int:
    return next((integer for number, integer, _, _ in fields(message) if number == wanted), 0)


def bytes_in(message: bytes, wanted: int) -> list[bytes]:
    return [data for number, _, data, _ in fields(message) if number == wanted]
