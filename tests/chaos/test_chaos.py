from collections import Counter

import pytest

from tests.chaos.invariants import judge_card, judge_messages
from tests.chaos.storm import Weather, blow
from tests.support.databases import needs_postgres, postgres

SHORT = {"turns": 10, "people": 5, "kills": 3, "kill_every_s": 12, "kills_between_gaps": 4, "speed": 10}


async def test_nothing_is_lost_or_doubled_in_a_storm(tmp_path):
    storm, found = await blow(Weather(**SHORT), tmp_path)
    assert found == []
    assert storm.endured["kills"] > 0


@needs_postgres
async def test_two_replicas_over_http_weather_the_repeated_death_of_their_leader(tmp_path):
    async with postgres() as url:
        weather = Weather(**SHORT, seed=2, socket_mode=False, reply_mode="edits", database_url=url, replicas=2)
        storm, found = await blow(weather, tmp_path)
    assert found == []
    assert storm.endured["kills"] > 1


@pytest.mark.parametrize("safeguard", ["deduplication", "history-check"])
async def test_the_storm_catches_a_missing_safeguard(tmp_path, safeguard):
    _, found = await blow(
        Weather(turns=1, without=safeguard, kills=0, fault_rate=0, send_fault_rate=0.6, outside_turn_rate=0), tmp_path
    )
    assert any("was sent" in violation and "times" in violation for violation in found)


@pytest.mark.parametrize(
    ("given", "shown", "unprovable", "violation"),
    [
        (["once"], "Allowed once", False, None),
        (["once"], "Outcome unconfirmed", True, None),
        (["once"], "Outcome unconfirmed", False, "is shown as"),
        (["once"], "Rejected", True, "is shown as"),
        (["once", "once"], "Allowed once", True, "decided 2 times"),
        (["reject"], "Rejected", False, "without an authorised tap"),
    ],
)
def test_the_checker_counts_repeats_and_wants_a_cause_for_unconfirmed(given, shown, unprovable, violation):
    found = list(judge_card("card", given, {"once"}, [shown], unprovable))
    assert [violation in each for each in found] == ([True] if violation else [])


@pytest.mark.parametrize(
    ("sent", "asking", "violation"),
    [
        (["job1", "job2"], [], None),
        (["job1"], ["“job2”"], None),
        ([], ["“job1” and 1 more message"], None),
        (["job1"], [], "written but not sent"),
        ([], ["“job1”"], "written but not sent"),
        (["job1", "job2"], ["“job2”"], "offered again"),
        (["job1", "job1", "job2"], [], "sent 2 times"),
    ],
)
def test_the_checker_wants_each_written_message_sent_once_or_visibly_waiting(sent, asking, violation):
    found = list(judge_messages(["job1", "job2"], Counter(sent), asking))
    assert [violation in each for each in found] == ([True] if violation else [])
