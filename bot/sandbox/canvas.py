"""Boxes and capital letters on a PNG, so that the stand-ins need no image files and no imaging library."""

import struct
import zlib
from functools import cache
from itertools import pairwise, product

# Each word is one stroke of a pen, as x and y digits on a grid of 0-4 by 0-6.
_STROKES = {
    "A": "062046 1434", "B": "06003041423303 3344453606", "C": "4130100105163645", "D": "00304145360600",
    "E": "40000646 0333", "F": "400006 0333", "G": "41301001051636454323", "H": "0006 4046 0343", "I": "2026 1030 1636",
    "J": "4045361605", "K": "0006 4004 1346", "L": "000646", "M": "0600244046", "N": "06004640",
    "O": "103041453616050110", "P": "06003041423303", "Q": "103041453616050110 2446", "R": "06003041423303 2346",
    "S": "413010010213334445361605", "T": "0040 2026", "U": "000516364540", "V": "002640", "W": "0016223640",
    "X": "0046 4006", "Y": "002340 2326", "Z": "00400646", "0": "103041453616050110", "1": "112026",
    "2": "01103041420646", "3": "01103041423323 334445361605", "4": "36300444", "5": "400003334445361605",
    "6": "30100105163645443303", "7": "004016", "8": "13020110304142331304051636454433", "9": "16364541301001021343",
    "%": "4006 0001 4546", "€": "402011152646 0232 0434", ":": "2222 2525", ".": "2626", "-": "1333", " ": "",
}  # fmt: skip


class Canvas:
    def __init__(self, width: int, height: int, colour: bytes) -> None:
        self._size = width, height
        self._lines = [bytearray(colour * width) for _ in range(height)]

    def box(self, left: int, top: int, width: int, height: int, colour: bytes, radius: int = 0) -> None:
        for y in range(height):
            into_corner = max(radius - min(y, height - 1 - y) - 0.5, 0)
            inset = round(radius - (radius**2 - into_corner**2) ** 0.5)
            self._lines[top + y][(left + inset) * 3 : (left + width - inset) * 3] = colour * (width - 2 * inset)

    def write(self, text: str, x: int, top: int, unit: int, colour: bytes, align: float = 0) -> None:
        """A letter is 7 units high. `align` is 0 to start at `x`, 0.5 to be centred on it, and 1 to end at it."""
        left = x - round((len(text) * 6 - 1) * unit * align)
        for index, character in enumerate(text.upper()):
            for (right, down), cover in _pixels(character, unit).items():
                line, at = self._lines[top + down], (left + index * 6 * unit + right) * 3
                line[at : at + 3] = (round(old + (colour[n] - old) * cover) for n, old in enumerate(line[at : at + 3]))

    def png(self) -> bytes:
        chunks = [
            b"IHDR" + struct.pack(">IIBBBBB", *self._size, 8, 2, 0, 0, 0),  # 8-bit RGB
            b"IDAT" + zlib.compress(b"".join(b"\0" + line for line in self._lines)),
            b"IEND",
        ]
        framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
        return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@cache
def _pixels(character: str, unit: int) -> dict[tuple[int, int], float]:
    """How much of each pixel the pen covers."""
    lines = [
        line
        for stroke in _STROKES[character].split()
        for line in pairwise(
            complex(int(x) + 0.5, int(y) + 0.5) * unit for x, y in zip(stroke[::2], stroke[1::2], strict=True)
        )
    ]
    covers = {
        (x, y): unit / 2 + 0.5 - min((_distance(complex(x + 0.5, y + 0.5), *line) for line in lines), default=unit)
        for x, y in product(range(5 * unit), range(7 * unit))
    }
    return {pixel: min(cover, 1) for pixel, cover in covers.items() if cover > 0}


def _distance(point: complex, start: complex, end: complex) -> float:
    along = ((point - start) / (end - start)).real if end != start else 0
    return abs(point - start - (end - start) * min(max(along, 0), 1))
