"""What a person is told when an answer from Mobilerun is past our limit."""


def history(limit_mb: int) -> str:
    return (
        f"⚠️ The end of this session's history is over {limit_mb} MB, which is more than I can read. "
        "Once nothing is running, mention me with `new` to go on in a fresh session."
    )
