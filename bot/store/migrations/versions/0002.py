"""A task becomes explicit states, with its messages stored beside it. Only this file knows the earlier record."""

import json
import time
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Json = dict[str, Any]

_PAGE = 500
_tasks = sa.table("tasks", sa.column("key"), sa.column("state"), sa.column("display"), sa.column("session"))
_events = sa.table("events", *map(sa.column, ("identity", "task", "payload")), sa.column("received_at", sa.Double))
_UNDELIVERED = sa.text(
    """INSERT INTO audit (at, event, detail, team, task, card, person, choice, place, action, askers, shown)
    SELECT :at, 'undelivered', 'the card had closed', team, task, card, person, choice, place, action, askers, shown
    FROM audit WHERE id = (SELECT max(id) FROM audit WHERE card = :card AND event = 'decided')"""
)


def upgrade() -> None:
    # A standby of the earlier release may still be running. With the column renamed, it can read and write no task.
    op.execute("ALTER TABLE tasks RENAME COLUMN record TO state")
    op.add_column("tasks", sa.Column("display", sa.Text, nullable=False, server_default="{}"))
    op.add_column("tasks", sa.Column("session", sa.Text))
    op.add_column("audit", sa.Column("turn", sa.Text, nullable=False, server_default=""))
    op.create_index("ix_tasks_session", "tasks", ["session"])
    documents = op.create_table(
        "documents", sa.Column("key", sa.Text, primary_key=True), sa.Column("body", sa.Text, nullable=False)
    )
    _create_names()
    turns = _create_turns()
    connection, last = op.get_bind(), ""
    page = sa.select(_tasks.c.key, _tasks.c.state).order_by(_tasks.c.key).limit(_PAGE)
    while rows := connection.execute(page.where(_tasks.c.key > last)).all():
        converted, earlier_costs, lapsed, last = [], [], [], rows[-1].key
        for key, record in rows:
            try:
                old = json.loads(record)
                if old["root"]:
                    state, display = json.dumps(_task(old)), json.dumps(_display(old))
                    converted.append({"old": key, "state": state, "display": display, "session": old.get("session")})
                    earlier_costs += _earlier_costs(key, old)
                    lapsed += [card["id"] for card in old.get("cards", []) if _lapsed(card)]
                else:
                    _to_events(connection, documents, old)
            except (ValueError, LookupError, TypeError):
                continue  # It could not be read before either. It stays as it is, and the bot sets it aside.
        if converted:
            connection.execute(_tasks.update().where(_tasks.c.key == sa.bindparam("old")), converted)
        if earlier_costs:
            connection.execute(turns.insert(), earlier_costs)
        for card in lapsed:
            connection.execute(_UNDELIVERED, {"card": card, "at": time.time()})


def _create_names() -> None:
    op.create_table(
        "names",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("display_name", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )


def _create_turns() -> sa.Table:
    return op.create_table(
        "turns",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False, index=True),
        sa.Column("task", sa.Text, nullable=False, index=True),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("session", sa.Text, nullable=False, index=True),
        sa.Column("askers", sa.Text, nullable=False),
        sa.Column("micros", sa.BigInteger),
        sa.Column("read_at", sa.Double),
        sa.Column("estimated", sa.Boolean, nullable=False),
    )


def _earlier_costs(key: str, old: Json) -> list[Json]:
    """One row, dated 0, takes the session's cost before the upgrade, so that no month or turn is charged for it.

    A row with an empty session marks the task's earlier sessions, whose cost is unknown.
    """
    sessions = [*([old["session"]] if old.get("session") else []), *([""] if old.get("generation") else [])]
    same = {"kind": "earlier", "at": 0, "task": key, "channel": old["channel"], "askers": "", "estimated": False}
    return [same | {"id": f"earlier:{key}:{session}", "session": session} for session in sessions]


def _to_events(connection: sa.Connection, documents: sa.Table, old: Json) -> None:
    """A record without a thread only carried direct messages, or a slash command whose thread was not open yet."""
    key, posted = old["key"], old.get("placements", {})
    for notice in old.get("notices", []):
        if notice.get("to") and not posted.get("messages", {}).get(notice["id"], {}).get("ts"):
            identity = f"note:{notice['to']}:{notice['id']}"
            note = {"kind": "direct_note", "identity": identity, "to": notice["to"], "markup": notice["markup"]}
            now = sa.select(sa.func.coalesce(sa.func.max(_events.c.received_at), 0)).scalar_subquery()
            connection.execute(
                _events.insert().values(identity=identity, task=identity, received_at=now, payload=json.dumps(note))
            )
    if opening := old.get("opening"):
        its_event = _events.c.identity == key
        command = {
            "kind": "commanded",
            "identity": key,
            "channel": old["channel"],
            "user": opening["user"],
            "text": opening["text"],
            "response_url": "",
            "at": connection.scalar(sa.select(_events.c.received_at).where(its_event)),
        }
        connection.execute(_events.update().where(its_event).values(payload=json.dumps(command)))
        connection.execute(documents.insert().values(key=key, body=json.dumps(posted)))
    connection.execute(_tasks.delete().where(_tasks.c.key == key))


def _task(old: Json) -> Json:
    turns, cards, attempt = old.get("turns", []), old.get("cards", []), old.get("attempt")
    _mark_unsure_turn(old)
    _drop_stopped_answers(old)
    sending = [request["post"]["ts"] for request in attempt["turn"]["requests"]] if attempt else []
    waiting = [request for request in old.get("waiting", []) if request["post"]["ts"] not in sending]
    waiting += [message for card in cards if _lapsed(card) and (message := card["decision"].get("message"))]
    waiting = [request | {"may_answer": request["post"]["user"] in old.get("askers", [])} for request in waiting]
    # Whoever wrote into a send that may have arrived is an asker.
    in_doubt = [each for each in [attempt, *old.get("missed", [])] if each]
    held = [hold["requests"] for hold in old.get("holds", []) if hold["obstacle"] == "unconfirmed"]
    askers = _unique(old.get("askers", []), *map(_authors, [*(each["turn"]["requests"] for each in in_doubt), *held]))
    quoted = _unique(old.get("quoted_authors", []), *(each.get("quoted_authors", []) for each in in_doubt))
    return {
        **_copied(old, "channel", "root", "title", "active_at", "round", "continuable"),
        "last_result": _result(old["last_outcome"]) if old.get("last_outcome") else None,
        "participants": {
            "starter": old.get("starter"),
            "everyone": askers,
            "known": old.get("surveyed", False),
            "others_since": old["root"] if old.get("others_spoke") else None,
            "told_to_mention_at": old.get("active_at", 0) if old.get("told_to_mention") else None,
            "handled_ts": old.get("heard", []),
            "sent_ts": old.get("sent", []),
        },
        "session": {
            **_copied(old, "generation", "read_up_to", "root_quoted"),
            "state": _session_state(old),
            "askers": askers,
            "quoted": quoted,
            "needs_handoff": old.get("session_lost", False),
        },
        "uploads": [upload | {"session": old.get("session")} for upload in old.get("uploads", [])],
        "requests": {"waiting": waiting, "held": old.get("holds", [])},
        "send": _send_state(old, waiting),
        "missed": [_attempt(each) for each in old.get("missed", [])],
        "cards": [_card(card, next(turn for turn in turns if turn["id"] == card["turn"])) for card in cards],
        "ended": [_ended(turn) for turn in turns if turn.get("ending")],
        "notices": [
            _copied(notice, "id", "to", "above") | {"topic": {"kind": "remark", "markup": notice["markup"]}}
            for notice in old.get("notices", [])
        ],
        "halted": {"kind": "unreachable", "code": old["unreachable"]} if old.get("unreachable") else None,
    }


def _mark_unsure_turn(old: Json) -> None:
    """After an unanswered send, its requests were held and the running turn was followed. It may well be theirs."""
    held = [hold["requests"] for hold in old.get("holds", []) if hold["obstacle"] == "unconfirmed"]
    for turn in old.get("turns", []):
        if held and not (turn.get("requests") or turn.get("ending")):
            turn |= {"requests": held[-1], "origin": "unsure"}


def _drop_stopped_answers(old: Json) -> None:
    """A typed answer that is not delivered becomes a request again, but not after a Stop."""
    stopped = [turn["id"] for turn in old.get("turns", []) if turn.get("stopped_by")]
    for card in old.get("cards", []):
        if card["turn"] in stopped and card.get("decision"):
            card["decision"].pop("message", None)


def _display(old: Json) -> Json:
    layouts = {
        turn["id"]: {
            "segments": turn.get("places", [{"start": 0}]),
            "cards": {card["id"]: card["offset"] for card in old.get("cards", []) if card["turn"] == turn["id"]},
            "ending_as_footer": turn["ending"].get("as_footer", False) if turn.get("ending") else None,
        }
        for turn in old.get("turns", [])
    }
    return {"posted": old.get("placements", {}), "layouts": layouts}


def _session_state(old: Json) -> Json:
    if not old.get("session"):
        return {"kind": "not_created", "archived": old.get("archived", False)}
    stage = "exhausted" if old.get("exhausted") else "used" if old.get("session_used") else "unused"
    return {"id": old["session"], "stage": stage, "kind": "created"}


def _send_state(old: Json, waiting: list[Json]) -> Json:
    queued = {"kind": "queued", "since": waiting[0]["at"]} if old.get("queued") and waiting else None
    if running := [turn for turn in old.get("turns", []) if not turn.get("ending")]:
        return {"kind": "running", "turn": _turn(running[-1], old.get("cards", []))}
    if old.get("attempt"):
        attempt = _attempt(old["attempt"])
        if not attempt["turn"].get("stopped_by"):  # Edits and deletions went to `waiting`, which a Stop emptied.
            sent = [request["post"]["ts"] for request in attempt["requests"]]
            attempt["requests"] = [request for request in old.get("waiting", []) if request["post"]["ts"] in sent]
        return {"kind": "maybe_sent", "attempt": attempt}
    return queued or {"kind": "idle"}


def _attempt(old: Json) -> Json:
    return _copied(old, "remarks", "read_up_to") | {"turn": _turn(old["turn"], []), "requests": old["turn"]["requests"]}


def _turn(old: Json, cards: list[Json]) -> Json:
    requests, vanished = old.get("requests", []), old.get("vanished_cards", [])
    awaited = [card["ask"] for card in cards if card["ask"].get("open", True)]
    awaited_ids = {ident for ask in awaited for ident in [*ask["call_ids"], ask.get("own_id")]}
    return {
        **_copied(old, "id", "bookmark", "started_at", "files", "stopped_by"),
        **_who_asked(old),
        "asked_at": requests[0]["post"]["ts"] if requests else None,
        "nudge": max((request.get("nudge", 0) for request in requests), default=0),
        "past_asks": [
            {"ids": [ident], "digest": None, "may_return": ident in vanished}
            for ident in old.get("seen_cards", [])
            if ident not in awaited_ids
        ],
    }


def _ended(old: Json) -> Json:
    ending = old["ending"]
    return {
        **_copied(old, "id", "stopped_by"),
        "requesters": _authors(old.get("requests", [])),
        "result": _result(ending["outcome"]),
        "seconds": ending["seconds"],
        "reply": _copied(ending, "text", "incomplete", "sources"),
    }


def _card(old: Json, turn: Json) -> Json:
    return {
        **_copied(old, "id", "turn", "opened_at", "in_history", "always_refused"),
        **_who_asked(turn),
        "ask": old["ask"] | {"open": True},
        "state": _card_state(old),
        "audience": _copied(old, "copies", "reminders", "reminded_at")
        | {"complete": old.get("approvers_found", False)},
    }


def _card_state(old: Json) -> Json:
    offered = {"kind": "open"} | _copied(old, "endorsed_by", "answers")
    how, made = (old.get("closure") or {}).get("how"), old.get("decision")
    if not made or _lapsed(old):
        return {"kind": "closed_undecided", "why": how or "ended"} if how or made else offered
    answers = sorted(old.get("answers", {}).items(), key=lambda entry: int(entry[0]))
    decision = _copied(made, "id", "verdict", "by", "at", "message") | {
        "surface": made["place"],
        "answers": [answer for _, answer in answers if made["verdict"] == "answer"],
    }
    if how:
        return {"kind": "closed", "decision": decision, "confirmed": how == "decided"}
    if not made.get("attempted"):
        return {"kind": "decided", "decision": decision, "before": offered}
    gone = None if old["ask"].get("open", True) else "ended"
    return {"kind": "maybe_delivered", "decision": decision, "before": offered, "known_open": False, "gone": gone}


def _lapsed(card: Json) -> bool:
    """Whether Mobilerun had closed the card before its decision was sent."""
    decision = card.get("decision")
    return bool(decision and not (decision.get("attempted") or card.get("closure") or card["ask"].get("open", True)))


def _who_asked(turn: Json) -> Json:
    requesters = _authors(turn.get("requests", []))
    return {"requesters": requesters, "origin": turn.get("origin", "slack" if requesters else "outside")}


def _result(outcome: str) -> Json:
    return {"outcome": "failed-to-start" if outcome == "stillborn" else outcome}


def _authors(requests: list[Json]) -> list[str]:
    return _unique([request["post"]["user"] for request in requests])


def _unique(*lists: list[str]) -> list[str]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _copied(old: Json, *names: str) -> Json:
    """The earlier record left out fields that had their default value."""
    return {name: old[name] for name in names if name in old}
