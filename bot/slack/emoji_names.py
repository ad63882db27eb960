"""Slack's emoji names. Rich text carries the character itself, so these matter only for text without it."""

import re

# Between letters or digits on both sides, as in 1:100:2 or a:b:c, the colons are only colons.
SHORTCODE = r"(?:(?<![^\W_]):[\w+-]+:|:[\w+-]+:(?![^\W_]))(?::skin-tone-[2-6]:)?"

# Names that the library gives to another emoji, and common ones that it lacks.
_SLACKS_OWN = {
    "egg": "🥚",
    "beetle": "🪲",
    "satellite": "🛰️",
    "umbrella": "☂️",
    "snowman": "☃️",
    "email": "✉️",
    "sun_behind_cloud": "🌥️",
    "ok_woman": "🙆",
    "guardsman": "💂",
    "man_with_turban": "👳",
    "bride_with_veil": "👰",
    "first_place_medal": "🥇",
    "second_place_medal": "🥈",
    "third_place_medal": "🥉",
    "medal": "🎖️",
    "octagonal_sign": "🛑",
    "face_palm": "🤦",
    "the_horns": "🤘",
    "spock-hand": "🖖",
    "ladybug": "🐞",
    "mostly_sunny": "🌤️",
    "rain_cloud": "🌧️",
    "snow_cloud": "🌨️",
    "lightning": "🌩️",
    "shopping_trolley": "🛒",
}
_FLAG_LETTER_A, _LIGHTEST_TONE = 0x1F1E6, 0x1F3FB


def character(shortcode: str) -> str:
    """An unknown name, such as a workspace's own emoji, stays as it is."""
    name, _, tone = shortcode.strip(":").partition("::skin-tone-")
    if not (found := _SLACKS_OWN.get(name) or _flag(name) or _from_library(name)):
        return shortcode
    if not tone:
        return found
    # The tone follows the person, who comes first in a joined sequence.
    return found[0] + chr(_LIGHTEST_TONE + int(tone) - 2) + found[1:].removeprefix("\ufe0f")


def _flag(name: str) -> str | None:
    country = re.fullmatch(r"flag-([a-z]{2})", name)
    return "".join(chr(_FLAG_LETTER_A + ord(letter) - ord("a")) for letter in country[1]) if country else None


def _from_library(name: str) -> str | None:
    import emoji  # Slow to import, and most requests hold none.

    respelt = re.sub(r"^male_", "man_", re.sub(r"^female_", "woman_", name.replace("-", "_"))).removeprefix("large_")
    found = (emoji.emojize(f":{spelling}:", language="alias") for spelling in (name, respelt))
    return next(filter(emoji.is_emoji, found), None)
