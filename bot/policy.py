"""The policy file: who approves which action, and how. The first rule that matches decides."""

import re
import tomllib
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from bot import ids
from bot.core.card import Card, Terms
from bot.core.ids import is_group
from bot.core.task import Task
from bot.problems import SetupError


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    action: str = "*"
    channels: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()
    always: bool = True
    askers_may_approve: bool = True
    approvals: int = Field(default=1, ge=1, le=2)
    acknowledge_always: tuple[str, ...] = ()

    @property
    def restricts(self) -> bool:
        return bool(self.approvers) or not self.always or not self.askers_may_approve or self.approvals > 1

    def covers(self, action: str) -> bool:
        return fnmatchcase(action.strip().lower(), self.action)

    def applies_in(self, channel: str) -> bool:
        return not self.channels or ids.lists_channel(self.channels, channel)

    @field_validator("action")
    @classmethod
    def _one_pattern(cls, pattern: str) -> str:
        if not re.fullmatch(r"[\w.:/*?-]+", pattern.strip(), re.ASCII):
            raise ValueError("should be one action or pattern, such as payments.send or payments.*")
        return pattern.strip().lower()

    @field_validator("channels", "approvers", mode="before")
    @classmethod
    def _ids(cls, pasted: object, info: Any) -> tuple[str, ...]:
        if found := (ids.channels if info.field_name == "channels" else ids.people)(pasted):
            return found
        raise ValueError("is empty, which nothing could satisfy; fill it in or remove it")

    @field_validator("acknowledge_always", mode="before")
    @classmethod
    def _one_or_many(cls, actions: object) -> object:
        return [actions] if isinstance(actions, str) else actions

    @model_validator(mode="after")
    def _always_would_bypass(self) -> Self:
        if "always" in self.model_fields_set and self.always and self.restricts:
            raise ValueError("sets always = true, but one Always would bypass its other limits for good")
        return self


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rule: tuple[Rule, ...] = Field(min_length=1)


@dataclass(frozen=True)
class Policy:
    approvers: tuple[str, ...]
    rules: tuple[Rule, ...] = ()

    @classmethod
    def load(cls, path: Path | None, approvers: tuple[str, ...]) -> "Policy":
        if path is None:
            return cls(approvers)
        try:
            text = path.expanduser().read_text(encoding="utf-8-sig")
            policy = cls(approvers, _File.model_validate(tomllib.loads(text)).rule)
        except OSError as error:
            raise SetupError(f"POLICY_FILE {path} can't be read: {error.strerror}.") from None
        except UnicodeError:
            raise SetupError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            pasted = re.search("[“”‘’\xa0]|^```", text, re.MULTILINE)
            hint = ' If it was pasted, use straight quotes (") and plain spaces, and drop any ```.' if pasted else ""
            raise SetupError(f"{path} is not valid TOML: {error}.{hint}") from None
        except ValidationError as invalid:
            errors = [error for error in invalid.errors() if error["type"] != "too_short"] or invalid.errors()
            raise SetupError(*(f"{path}: {_describe(error)}" for error in errors)) from None
        if problems := policy._dead_rules():
            raise SetupError(*(f"{path}: {problem}" for problem in problems))
        return policy

    def terms(self, action: str, channel: str) -> Terms:
        rule = next((rule for rule in self.rules if rule.covers(action) and rule.applies_in(channel)), Rule())
        # Always holds for the whole account, so a restriction in any channel rules it out in all of them.
        always = not any(other.restricts and other.covers(action) for other in self.rules)
        return Terms(rule.approvers or self.approvers, always, rule.askers_may_approve, rule.approvals)

    def terms_of(self, task: Task, card: Card) -> Terms | None:
        """None for a question."""
        if not card.ask.approval:
            return None
        terms = self.terms(card.ask.approval.action, task.channel)
        if (task.session.app or task.session.unrecorded) and not terms.askers_may_approve:
            return replace(terms, approvals=2)  # Any one approver may be an asker whom the bot does not know of.
        return replace(terms, always=False) if task.session.app else terms

    def approvers_of_open_cards(self, task: Task) -> list[str]:
        open_terms = filter(None, (self.terms_of(task, card) for card in task.open_cards))
        return [approver for terms in open_terms for approver in terms.approvers]

    def barring_approvers(self, channel: str) -> tuple[str, ...]:
        """Those who would lose a right to approve in this channel if their words entered a session."""
        barring = [rule for rule in self.rules if not rule.askers_may_approve and rule.applies_in(channel)]
        return tuple(approver for rule in barring for approver in rule.approvers or self.approvers)

    def check_against(self, always_allowed: set[str]) -> None:
        """Refuse rules that an earlier Always has already made toothless."""
        problems = [
            f"Policy rule {number} restricts {action}, but the audit trail holds an Always for it, so Mobilerun "
            f'may do it without asking. Ask Mobilerun to revoke it, then add acknowledge_always = ["{action}"] '
            "to that rule."
            for number, rule in enumerate(self.rules, 1)
            for action in sorted(always_allowed)
            if rule.restricts and rule.covers(action) and action not in rule.acknowledge_always
        ]
        if problems:
            raise SetupError(*problems)

    def _dead_rules(self) -> list[str]:
        problems = []
        for number, rule in enumerate(self.rules, 1):
            approvers = rule.approvers or self.approvers
            if len(approvers) < rule.approvals and not any(map(is_group, approvers)):
                problems.append(f"rule {number} needs two different people, but has only one approver.")
            for earlier_number, earlier in enumerate(self.rules[: number - 1], 1):
                same_places = all(map(earlier.applies_in, rule.channels)) if rule.channels else not earlier.channels
                if earlier.covers(rule.action) and same_places:
                    problems.append(
                        f"rule {number} can never apply, because rule {earlier_number} matches first. Move it up."
                    )
        return problems


def _describe(error: Any) -> str:
    place = " ".join(str(step + 1) if isinstance(step, int) else step for step in error["loc"])
    if error["type"] == "extra_forbidden":
        known = ", ".join(Rule.model_fields) if len(error["loc"]) > 1 else "[[rule]]"
        return f"{place} is an unknown key. Known: {known}."
    if error["loc"] == ("rule",):
        return "it holds no rule. Start each one with [[rule]]."
    return f"{place} {error['ctx']['error']}." if error["type"] == "value_error" else f"{place}: {error['msg']}."
