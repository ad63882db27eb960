import re

import pytest

from bot.policy import Policy, Terms
from bot.problems import SetupError
from tests.support.process import ROOT

DEFAULT = ("U0DEFAULT1",)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "policy.toml").write_bytes(text.encode(encoding))
        return Policy.load(tmp_path / "policy.toml", DEFAULT)

    return load


def test_the_first_matching_rule_decides_in_a_file_as_windows_saves_it(load):
    text = '[[rule]]\naction="Payments.*"\nchannels="<#c0finance1|finance>, dm"\napprovers=["<@u0finance1>"]\n'
    text += '[[rule]]\naction="payments.*"\naskers_may_approve=false'
    policy = load(text.replace("\n", "\r\n"), "utf-8-sig")
    assert (
        policy.terms("payments.send", "C0FINANCE1")
        == policy.terms("PAYMENTS.send", "D01")
        == Terms(("U0FINANCE1",), False, True, 1)
    )
    assert policy.terms("payments.send", "C0OTHER") == Terms(DEFAULT, False, False, 1)
    assert policy.terms("apps.install", "C0FINANCE1") == Terms(DEFAULT, True, True, 1)


def test_the_documented_example_loads(load):
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/approvals.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    assert load(example).terms("payments.send", "C1").approvals == 2


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("[[rule]]\n[[rule]]\naprovers=[]", "rule 2 aprovers is an unknown key"),
        ("[[rules]]", "rules is an unknown key"),
        ("[rule]\nalways=false", r"Start each one with \[\[rule\]\]"),
        ("", "no rule"),
        ('[[rule]]\napprovers=["finance"]', r"rule 1 approvers entry 1 \(finance\)"),
        ("[[rule]]\napprovers=[]", "rule 1 approvers is empty"),
        ("[[rule]]\napprovals=2", "rule 1 needs two different people"),
        ("[[rule]]\napprovals=0", "rule 1 approvals"),
        ("[[rule]]\nalways=true\naskers_may_approve=false", "rule 1 sets always = true"),
        ('[[rule]]\naction="a.*"\n[[rule]]\naction="a.b"\nalways=false', "rule 2 can never apply"),
        ('[[rule]]\naction="a.b, a.c"', "rule 1 action should be one action"),
        ("[[rule]]\naction=“a”", "line 2.*straight quotes"),
    ],
)
def test_a_mistake_is_refused_with_its_place(load, text, place):
    with pytest.raises(SetupError, match=place):
        load(text)
