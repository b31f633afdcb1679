import pytest

from holdfast.memory.terms import terms


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("user name", "getUserName"),
        ("get_user_name", "getUserName"),
        ("getusername", "get_user_name"),
        ("http server", "HTTPServer"),
        ("cafe", "Cafe\u0301"),
        ("migrate", "migrations"),
        ("retry", "retries"),
        ("cache", "caching"),
        ("run", "running"),
        ("build", "built"),
        ("数据库", "我们的数据库很大"),
        ("привет", "Привет"),
    ],
)
def test_forms_of_a_word_meet(query, text):
    assert set(terms(text)) >= set(terms(query)) != set()
