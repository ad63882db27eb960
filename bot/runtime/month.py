"""A calendar month, in UTC."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from bot import clock

_NAMES = [name.lower() for name in calendar.month_name[1:]]


@dataclass(frozen=True, order=True)
class Month:
    year: int
    number: int

    @classmethod
    def current(cls) -> "Month":
        today = datetime.fromtimestamp(clock.now(), UTC)
        return cls(today.year, today.month)

    @classmethod
    def read(cls, typed: str) -> "Month | None":
        """Such as 2027-01, 1/2027, jan 2027 or last month. A name alone means the latest month of that name."""
        words, now = re.findall(r"[^\W_]+", typed.lower()), cls.current()
        if words in ([], ["this"], ["this", "month"]):
            return now
        if words in (["last"], ["last", "month"]):
            return now.plus(-1)
        years = [word for word in words if re.fullmatch(r"20[0-9]{2}", word)]
        others = [word for word in words if word not in years]
        if len(years) > 1 or len(others) != 1 or not (number := _number(others[0])):
            return None
        return cls(int(years[0]) if years else now.year - (number > now.number), number)

    def plus(self, months: int) -> "Month":
        year, index = divmod(self.year * 12 + self.number - 1 + months, 12)
        return Month(year, index + 1)

    @property
    def start(self) -> float:
        return datetime(self.year, self.number, 1, tzinfo=UTC).timestamp()

    @property
    def end(self) -> float:
        return self.plus(1).start

    @property
    def name(self) -> str:
        return f"{calendar.month_name[self.number]} {self.year}"

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"


def _number(word: str) -> int | None:
    if re.fullmatch(r"0?[1-9]|1[0-2]", word):
        return int(word)
    return next((number for number, name in enumerate(_NAMES, 1) if len(word) > 2 and name.startswith(word)), None)
