from bot.store.audit import Entry


class Refusal(Exception):
    """Ends the handling of an event, and tells whoever caused it why, in private."""

    def __init__(self, note: str, reason: str = "", about: Entry | None = None) -> None:
        super().__init__(reason)
        self.note = note
        self.reason = reason
        """For the audit trail."""
        self.about = about
        """What the trail says of a card that has left the task's record."""
