import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdfast.ledger import backlog
from holdfast.ledger.backlog import Backlog

places = st.integers(-40, 40)
actions = st.tuples(st.sampled_from(["append", "insert", "pop", "change", "slice", "reverse", "store"]), places, places)


def stored(items):
    return pickle.loads(pickle.dumps(items))


@given(st.integers(0, 30), st.lists(actions, max_size=30))
def test_it_behaves_as_a_list_however_often_it_is_stored(length, steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backlog, "CHUNK", 3)
        expected = [[n] for n in range(length)]
        items = stored(Backlog(expected))
        for action, a, b in steps:
            if action == "append":
                items.append([a])
                expected.append([a])
            elif action == "insert":
                items.insert(abs(a), [b])
                expected.insert(abs(a), [b])
            elif action == "pop" and expected:
                assert items.pop() == expected.pop()
            elif action == "change" and -len(expected) <= a < len(expected):
                items[a].append(b)
                expected[a].append(b)
            elif action == "slice":
                assert items[a:b] == expected[a:b]
            elif action == "reverse":
                assert list(reversed(items)) == expected[::-1]
            else:
                items = stored(items)
            assert len(items) == len(expected)
        assert items == expected


def test_an_index_beyond_its_ends_is_refused():
    for place in (1000, -1001):
        with pytest.raises(IndexError):
            stored(Backlog(range(1000)))[place]
