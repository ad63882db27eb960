"""Blocks as Slack's composer sends them."""


def text(words, **style):
    return {"type": "text", "text": words} | ({"style": style} if style else {})


def section(*elements, kind="section"):
    return {"type": f"rich_text_{kind}", "elements": [text(e) if isinstance(e, str) else e for e in elements]}


def listed(*items, style="bullet", **fields):
    return {"type": "rich_text_list", "style": style, "elements": [section(item) for item in items], **fields}


def rich(*parts):
    return {"type": "rich_text", "elements": list(parts)}


def pasted(*rows):
    """The attachment that holds a pasted table."""
    cells = [[{"type": "raw_text", "text": cell} if isinstance(cell, str) else cell for cell in row] for row in rows]
    return {"id": 1, "fallback": "[no preview available]", "blocks": [{"type": "table", "rows": cells}]}
