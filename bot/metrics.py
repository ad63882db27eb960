"""Every Prometheus metric."""

from prometheus_client import Counter, Gauge, Histogram

PREFIX = "mobilerun_slack"

turns = Counter(f"{PREFIX}_turns", "Finished turns", ["outcome"])
text_lag = Histogram(
    f"{PREFIX}_text_lag_seconds",
    "How long the oldest unseen text had waited when Slack accepted it",
    buckets=(0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60),
)
open_cards = Gauge(f"{PREFIX}_open_cards", "Cards that wait for a person")
oldest_card_age = Gauge(f"{PREFIX}_oldest_card_age_seconds", "Age of the oldest open card")
queue_depth = Gauge(f"{PREFIX}_queue_depth", "Tasks that wait for a free Mobilerun slot")
budget_used = Gauge(f"{PREFIX}_budget_used_ratio", "Share of a Slack method's minute spent", ["method"])
slack_calls = Counter(f"{PREFIX}_slack_calls", "Calls to Slack", ["method"])
rate_limited = Counter(f"{PREFIX}_rate_limited", "429 answers from Slack", ["method"])
problems = Gauge(f"{PREFIX}_problem", "1 while an operator is needed", ["problem"])
