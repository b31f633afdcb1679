import math

import pytest

from holdfast.base.errors import UsageError
from holdfast.models.backend import ModelLost, ModelUnavailable, PromptTooLong, Reply, ToolsUnsupported
from holdfast.models.chain import FIRST_COOL_DOWN, OUTAGE_SECONDS, Chain, Switched
from support.models import PROMPT

OK = Reply("1", "model", "hello")
DOWN = ModelUnavailable("down")


def limited(seconds=None):
    return ModelUnavailable("slow down", seconds, quota=True)


class Model:
    """Its last outcome repeats."""

    def __init__(self, spec, outcomes):
        self.spec, self.outcomes = spec, list(outcomes)

    def reply(self, prompt, on_text):
        outcome = self.outcomes.pop(0) if len(self.outcomes) > 1 else self.outcomes[0]
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


class Rig:
    """A chain of models a, b, c on a clock that only sleeping moves."""

    def __init__(self, *outcomes, max_wait=7200):
        self.now, self.waits = 0.0, []
        self.chain = Chain(list(map(Model, "abc", outcomes)), max_wait, lambda: self.now, self.sleep)

    def sleep(self, seconds):
        assert self.waits[-1] == seconds
        self.now += seconds

    def reply(self, deadline=math.inf):
        return self.chain.reply(PROMPT, print, on_wait=lambda _, seconds: self.waits.append(seconds), deadline=deadline)


def test_retries_back_off_and_start_afresh_after_a_reply():
    rig = Rig([DOWN, DOWN, DOWN, OK, DOWN, OK])
    assert [rig.reply(), rig.reply()] == [OK, OK]
    assert rig.waits == [0.5, 1, 2, 0.5]


def test_a_stated_wait_is_honoured_but_never_makes_a_hot_loop():
    rig = Rig([limited(3600), ModelUnavailable("busy", 30), limited(0), OK])
    assert rig.reply() == OK
    assert rig.waits == [3600, 30, 2]


@pytest.mark.parametrize(("max_wait", "deadline", "cause"), [(100, math.inf, "max_wait"), (9999, 100, "time limit")])
def test_a_wait_that_cannot_end_in_time_is_not_begun(max_wait, deadline, cause):
    rig = Rig([limited(60)], max_wait=max_wait)
    with pytest.raises(ModelLost, match=f"slow down\n.*{cause}"):
        rig.reply(deadline)
    assert rig.waits == [60]


def test_a_rate_limit_is_waited_out_for_longer_than_an_outage():
    rig = Rig([*[limited()] * 50, DOWN, OK])
    assert rig.reply() == OK
    assert rig.now > 5 * OUTAGE_SECONDS


def test_a_server_that_never_answered_is_given_up_within_seconds():
    rig = Rig([DOWN])
    with pytest.raises(ModelLost, match="down"):
        rig.reply()
    assert rig.now == 7.5


def test_a_server_that_did_answer_gets_minutes():
    rig = Rig([OK, DOWN])
    rig.reply()
    with pytest.raises(ModelLost):
        rig.reply()
    assert OUTAGE_SECONDS <= rig.now <= OUTAGE_SECONDS + 60


@pytest.mark.parametrize("error", [UsageError("key"), PromptTooLong("long"), ToolsUnsupported(), KeyboardInterrupt()])
def test_other_errors_neither_retry_nor_switch(error):
    rig = Rig([error, OK], [OK])
    with pytest.raises(type(error)):
        rig.reply()
    assert (rig.chain.current.spec, rig.waits) == ("a", [])


def test_a_fallback_serves_until_the_cool_down_ends():
    rig = Rig([DOWN, DOWN, OK], [OK])
    for cool_down in (FIRST_COOL_DOWN, 2 * FIRST_COOL_DOWN):
        assert [rig.reply(), rig.reply()] == [Switched("b", "down"), OK]
        rig.now += cool_down - 1
        assert rig.reply() == OK
        rig.now += 1
        assert rig.reply().spec == rig.chain.current.spec == "a"
    assert (rig.reply(), rig.waits) == (OK, [])


def test_the_return_waits_for_a_longer_retry_after():
    rig = Rig([limited(3600), OK], [OK])
    assert [rig.reply(), rig.reply()] == [Switched("b", "slow down"), OK]
    rig.now = 3599
    assert rig.reply() == OK


def test_when_all_are_limited_the_soonest_is_awaited():
    rig = Rig([limited(900)], [limited(60), OK], [limited(300)])
    assert [rig.reply().spec for _ in range(3)] == ["b", "c", "b"]
    assert (rig.reply(), rig.waits) == (OK, [60])


def test_when_all_are_down_each_fault_is_named():
    rig = Rig([ModelUnavailable("a is down")], [ModelUnavailable("b is down")])
    with pytest.raises(ModelLost, match="a is down\nb is down"):
        for _ in range(20):
            rig.reply()
    assert rig.now < 10


def test_a_lost_model_is_left_for_good():
    rig = Rig([ModelLost("no credit")], [OK, ModelLost("none here either")])
    assert [rig.reply(), rig.reply()] == [Switched("b", "no credit"), OK]
    rig.now += 10**6
    with pytest.raises(ModelLost, match="no credit\nnone here either"):
        rig.reply()
    assert rig.waits == []
