import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdfast.base.secrets import PLACEHOLDER, Masker, unmask

MASKER = Masker(b"salt", {"DB_PASSWORD": "postgres", "SERVICE_TOKEN": "tr0ub4dor-and-3", "SSH_KEY": "/home/me/key1"})
KEY = "sk-ant-api03-" + "a1B2" * 10
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{'MIIEow' * 6}\n{'4lgOEe' * 6}\n-----END RSA PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"key: {KEY}", KEY),
        ("token ghp_" + "x1" * 18, "x1x1"),
        ("id AKIAIOSFODNN7EXAMPLE here", "AKIAIOSFODNN7EXAMPLE"),
        ("postgres://app:hunter2@db/main", "hunter2"),
        ("PGPASSWORD=swordfish psql", "swordfish"),
        ('curl -H "Authorization: Bearer abcdef123456"', "abcdef123456"),
        ('api_key = "9f8e7d6c5b4a39281706f5e4"', "9f8e7d6c"),
        ("it printed tr0ub4dor-and-3 twice: tr0ub4dor-and-3", "tr0ub4dor"),
        ("DB_PASSWORD=Tr0ub4$dor&3xyz", "3xyz"),
        ('SMTP_PASSWORD="correct horse battery"', "battery"),
        ("ADMIN_PASSWORD=!Qw3rty99zz", "Qw3rty"),
        ("DB_PASS=Zx81kqPwLm02Rt77", "Zx81"),
        ("ENCRYPTION_KEY=9f8e7d6c5b4a39281706f5e4d3c2b1a0", "9f8e"),
        ('password: "S3cr3t!Passw0rd#2025"', "S3cr3t"),
        ("postgres://h/d?password=hunter22&ssl=1", "hunter22"),
        (PEM, "MIIEow"),
        (PEM.replace("\n", "\r\n"), "4lgOEe"),
    ],
)
def test_a_secret_is_masked_and_can_be_put_back(text, secret):
    masked = MASKER.mask(text)
    assert secret not in masked
    assert masked.count("\n") == text.count("\n")
    assert MASKER.mask(masked) == masked
    assert unmask(masked, MASKER.secrets_in(text)) == text
    assert secret not in json.loads(MASKER.mask(json.dumps(text)))


@pytest.mark.parametrize(
    "text",
    [
        "the postgres server at /home/me/key1",
        "token = tokenizer.next_token()",
        "password: str = field(default=None)",
        "connect(password=password, token=self.token)",
        "PGPASSWORD=$PASSWORD psql; TOKEN=$(cat file)",
        "MAX_TOKEN=100 and task-runner-with-a-long-name-2",
        'API_KEY=os.environ["API_KEY"], sort_key="column_name_number_2", TOKEN=""',
        "https://example.com:8080/a@b",
    ],
)
def test_ordinary_text_stays(text):
    assert MASKER.mask(text) == text


def test_a_common_value_is_masked_only_as_a_credential():
    assert PLACEHOLDER.sub("*", MASKER.mask("PGPASSWORD=postgres psql -U postgres")) == "PGPASSWORD=* psql -U postgres"


def test_a_random_secret_once_met_is_masked_without_its_name_too():
    masker = Masker(b"salt", {})
    masked = masker.mask("DB_PASSWORD=Zx81kqPwLm02Rt77 && PRIVATE_KEY=certs/Server1.pem")
    assert masker.mask("Zx81kqPwLm02Rt77 certs/Server1.pem") == f"{PLACEHOLDER.findall(masked)[0]} certs/Server1.pem"


def test_each_secret_has_its_own_stable_placeholder():
    first, second, again = MASKER.mask(f"{KEY} {KEY}9 {KEY}").split()
    assert first == again != second
    assert Masker(b"salt", {}).mask(KEY) == first != Masker(b"other", {}).mask(KEY)


@given(st.lists(st.sampled_from([KEY, PEM, "TOKEN=", "abc", " ", "\n", "://u:", "@", '"', "é"])).map("".join))
def test_masking_loses_nothing(text):
    assert unmask(MASKER.mask(text), MASKER.secrets_in(text)) == text
    assert KEY not in MASKER.mask(f" {KEY} {text}").split()[0]
