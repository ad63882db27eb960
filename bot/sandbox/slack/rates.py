"""Slack's rate limits: a rolling minute for each method, and a bucket for each channel's posts."""

import math
from collections import defaultdict, deque

_TIERS = {
    20: "chat.startStream chat.stopStream reactions.remove usergroups.users.list users.list",
    50: "chat.update chat.delete reactions.add conversations.replies conversations.history conversations.open "
    "conversations.info files.delete users.conversations",
}
_PER_MINUTE = {method: limit for limit, methods in _TIERS.items() for method in methods.split()}


class Rates:
    def __init__(self) -> None:
        self.share = 1.0
        """Below 1, Slack is stricter than it publishes."""
        self._calls: defaultdict[str, deque[float]] = defaultdict(deque)
        self._buckets: dict[str, tuple[float, float]] = {}

    def retry_after(self, method: str, channel: str, now: float) -> int:
        """0 counts the call and lets it through."""
        if method == "chat.postMessage":
            tokens, at = self._buckets.get(channel, (math.inf, now))
            tokens = min(5 * max(self.share, 1), tokens + (now - at) * self.share)
            self._buckets[channel] = (tokens - (tokens >= 1), now)
            return 0 if tokens >= 1 else math.ceil((1 - tokens) / self.share)
        calls = self._calls[method]
        while calls and calls[0] <= now - 60:
            calls.popleft()
        if len(calls) >= _PER_MINUTE.get(method, 100) * self.share:
            return math.ceil(calls[0] + 60 - now)
        calls.append(now)
        return 0
