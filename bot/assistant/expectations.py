"""The fields that we know of, so that `doctor --live` can name those that we do not."""

from bot.assistant.history import History, Wire
from bot.assistant.reply import Frame, Reply, UnreadableFrame
from bot.assistant.stream import shape

_FRAME_FIELDS = """
    type id delta text state messageId messageMetadata finishReason reason errorText toolCallId toolName title input
    inputTextDelta output preliminary dynamic providerExecuted providerMetadata url mediaType filename sourceId data
    transient rawInput
"""
_UNUSED_HISTORY_FIELDS = """
    createdAt createdBy feedback userId abortRequested attachable claimHeld reaping revision startedAt
"""


def feed(reply: Reply, frame: Frame, kind: str) -> list[str]:
    try:
        reply.feed(frame)
    except UnreadableFrame:
        return [f"Unknown {kind}: {shape(frame, depth=1)}"]
    unknown = {name: value for name, value in frame.items() if name not in _FRAME_FIELDS.split()}
    return [f"Unknown field in a {kind}: {shape({'type': frame['type'], **unknown}, depth=1)}"] if unknown else []


def in_history(history: History) -> list[str]:
    models: list[Wire] = [history, *history.messages, *([history.turn_state] if history.turn_state else [])]
    surprises = [
        f"Unknown field in {type(model).__name__}: {shape({name: value}, depth=1)}"
        for model in models
        for name, value in (model.model_extra or {}).items()
        if name not in _UNUSED_HISTORY_FIELDS.split()
    ]
    for message in history.messages:
        for part in message.parts:
            surprises += feed(Reply(), part if isinstance(part, dict) else {"part": part}, "history part")
    return surprises
