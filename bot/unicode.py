"""JSON can carry half an emoji, which UTF-8 cannot encode, and NUL, which PostgreSQL refuses. Both become U+FFFD."""

import json
import re
from typing import Any, TypeVar, cast

T = TypeVar("T")

_SUSPECT = re.compile(r"\\u(?:[dD][89a-fA-F]|0000)")
# An escaped backslash and a whole surrogate pair are matched only so that they are stepped over.
_ESCAPE = re.compile(r"\\(?:(\\|ud[89ab]\w\w\\ud[c-f]\w\w)|ud[89a-f]\w\w|u0000)", re.IGNORECASE)


def may_be_ill_formed(source: str) -> bool:
    return bool(_SUSPECT.search(source))


def loads(source: str) -> Any:
    """The value of a JSON text. Raises ValueError if it is not JSON."""
    if may_be_ill_formed(source):
        source = _ESCAPE.sub(lambda escape: escape[0] if escape[1] else "\ufffd", source)
    try:
        # The hook is Python code, at which a thread that parses a large text lets the event loop run.
        return json.loads(source, object_hook=lambda fields: fields)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def well_formed(value: T) -> T:
    """For JSON that a library has parsed already."""
    source = json.dumps(value)
    return cast(T, loads(source)) if may_be_ill_formed(source) else value
