"""Which values are masked, and which are not."""

import base64
import random
from itertools import pairwise
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jujucore.secrets import Masker, Secrets, masked
from jujucore.secrets.masking import text_spans
from tests.jujucore.secrets.made_up import CERTIFICATE, KEY, KEY_LINES, PASSWORD, PRIVATE_KEY, pem

DRAWN = "Zk3Qp9Lm2Xv7Rt5Wb8Nc4Hd6"


def shown(text, secret_file=""):
    raw = secret_file if isinstance(secret_file, bytes) else secret_file.encode()
    return masked(text, text_spans(text, Secrets.of(raw, "shop_site").values))


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("export DB_PASSWORD='{}' # mine", "two words#1"),
        ("PGPASSWORD={}", "swordfish"),
        ("SMTP_PASS={}", "pässwörd"),
        ("JWT_SECRET = {}", PASSWORD),
        ("ENCRYPTION_KEY={}", "orange-tiger-lamp"),
        ("STRIPE_SK={}", "abcd1234efgh5678"),
        ("//r.example/:_auth={}", "dXNlcjpwYXNz"),
        ("smtppass = {}", "swordfish"),
        ("ADMIN_PIN={}", "482913"),
        ("STRIPE={}", DRAWN),
        ("ADMIN={}", "Tr0ub4dor&3"),
        ("HEROKU={}", "3f2b8c1e-9d4a-4b7e-8c5f-1a2b3c4d5e6f"),
        ("AWS_SECRET_ACCESS_KEY={}", "/Jalr7UtnFEMI/K7MDENG+bPxRfiCY9xq2Lw8vTz"),
        ("DATABASE_URL=postgres://me:{}@db/x", "p@ssw0rd"),
        ("DB=Server=x;Password={};", "s3same!"),
        ("HOOK_URL=https://chat.example/hooks/{}", DRAWN),
        ('{{"auths":{{"r":{{"clientSecret":"{}"}}}}}}', PASSWORD),
        ("<server><password>{}</password></server>", PASSWORD),
        ("machine a login me password {}", "swordfish"),
        ("db:5432:app:me:{}", "swordfish"),
        ("{}\n", "swordfish"),
    ],
)
def test_a_value_is_secret_by_its_name_or_its_look(line, value):
    assert shown(f"got {value} here", line.format(value)) == "got [secret] here"


@pytest.mark.parametrize(
    "line",
    [
        *("APP_NAME=acme-shop", "UPLOAD_DIR=src/uploads", "MODEL=large-v3-turbo-2024-10-22"),
        *("AUTH_URL=https://login.example.com/oauth2", "TOKEN_TTL=86400", "AUTHOR=jane-doe"),
        *("KEYCLOAK_REALM=customers", "SORT_KEY=created_at", "PASSWORD_MIN_LENGTH=1024"),
        *("GOOGLE_APPLICATION_CREDENTIALS=./keys/app.json", "API_KEY=your-key-here"),
        *("MAX_TOKENS=100000", "TOKEN_LIMIT=128000", "PASSWORD_RESET_MAX_AGE=3600"),
        *("TOKEN_VALIDITY=86400000", "TOKEN_DURATION=900000"),
        *("SECRET_KEY=changeme", "TOKEN=${OTHER_TOKEN}", "MAIL_FROM=shop2024@example.com"),
        *(f"GIT_SHA={'9f' * 20}", f"NEXT_PUBLIC_MAP_KEY={DRAWN}", "VM=Standard_D2s_v3"),
    ],
)
def test_other_values_are_left_alone(line):
    assert shown(line, f"{line}\nAPI_KEY={KEY}\n") == line


@pytest.mark.parametrize("word", ["test", "postgres", "dev-secret-key", "shop_site", "inventory"])
def test_a_password_that_is_a_common_word_is_masked_only_beside_its_name(word):
    env = f"DB_USER=inventory\nDB_PASSWORD={word}\n"
    assert shown(f"{word}: DB_PASSWORD={word}.", env) == f"{word}: DB_PASSWORD=[secret]."
    assert shown(f"DB_PASSWORD={word}_2", env) == f"DB_PASSWORD={word}_2"


@pytest.mark.parametrize("name", ["accessToken", "refresh_token", "localStorage", "XSRF-TOKEN"])
def test_the_name_under_which_a_token_is_kept_is_not_masked_in_code(name):
    assert shown(f"save({name})", f"VITE_TOKEN_KEY={name}") == f"save({name})"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_secret_file_is_understood_as_people_save_it(encoding):
    assert shown("é sésame-ouvre", "PASSWORD=sésame-ouvre\r\n".encode(encoding)) == "é [secret]"


def test_a_value_is_masked_as_programs_print_it():
    value = 'pa"ss/w0rd&more'
    forms = [quote(value, safe=""), value.replace('"', '\\"'), base64.b64encode(value.encode())]
    assert (
        shown("{} {} {!s}".format(*forms), f"PASSWORD='{value}'") == "[secret] [secret] b'[secret]'"
    )


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_value_is_masked_inside_a_longer_text_in_base64(user):
    encoded = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
    before, _, after = shown(encoded, f"PASSWORD={PASSWORD}").partition("[secret]")
    assert (len(before) <= 8, len(after) <= 4) == (True, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"assert '{KEY[:12]}...{KEY[-13:]}' == 'x'", "assert '[secret]...[secret]' == 'x'"),
        (f"{{'name…{KEY[-9:]}'}}", "{'name…[secret]'}"),
        (f"A={KEY[:22]}", f"A=[secret]{KEY[20:22]}"),
        ("Loading sk_made_up... 4f9a8b7c...1a2b3c4d", "Loading sk_made_up... 4f9a8b7c...1a2b3c4d"),
    ],
    ids=["both ends", "tail", "head", "other words"],
)
def test_a_value_that_a_program_has_shortened_is_masked(text, expected):
    assert shown(text, f"A={KEY}") == expected


@pytest.mark.parametrize(
    "text",
    [
        'API_KEY = "{}"',
        "clientSecret: '{}',",
        '{{"access_token":"{}"}}',
        "SECRET_KEY: str = '{}'",
        "curl -H 'Authorization: Bearer {}'",
        "redis://default:{}@cache:6379",
    ],
)
def test_a_random_value_under_a_secret_name_needs_no_secret_file(text):
    assert shown(text.format(DRAWN)) == text.format("[secret]")


def test_a_private_key_is_masked_line_by_line_wherever_it_stands():
    lines = PRIVATE_KEY.splitlines()
    for form in ("{}\n", "+{}\n", "{}\\n", '    "{}\\n"\n', "conf/app.yml:12:  {}\r\n"):
        expected = [lines[0], *["[secret]"] * len(KEY_LINES), lines[-1]]
        assert shown("".join(map(form.format, lines))) == "".join(map(form.format, expected))


def test_code_and_documentation_are_left_alone():
    text = (
        "token = get_token_from_request_v2(request)\npassword = self.password_field_1\n"
        f'cache_key = "{"9f" * 16}"\nAPI_KEY="sk-{"x" * 40}"\npassword="correct-pass-123"\n'
        "postgres://user:password@localhost/db AKIA" + "IOSFODNN7EXAMPLE\n"
        f'BEGIN = "-----BEGIN PRIVATE KEY-----"\nEND = b"-----END PRIVATE KEY-----"\n{CERTIFICATE}'
    )
    assert shown(text) == text


def test_no_number_of_certificates_or_other_values_crowds_out_a_key(project, ws):
    draw = random.Random(0).randbytes
    project.write(
        {
            "bundle.pem": "".join(pem("CERTIFICATE", 30, seed) for seed in range(1, 100))
            + PRIVATE_KEY,
            "a.tfstate": "".join(f'"token": "{draw(12).hex()}",\n' for _ in range(3000)),
            "deep/in/here/.env": f"PASSWORD={PASSWORD}\n",
        }
    )
    job = ws.jobs.run(f"echo {PASSWORD} {KEY_LINES[1]}; sed -n 2p bundle.pem")
    assert job.stdout == f"[secret] [secret]\n{pem('CERTIFICATE', 30, 1).split()[2]}\n"


@given(st.lists(st.integers(0, 700), max_size=12))
def test_a_stream_is_masked_wherever_it_is_cut(cuts):
    check_stream(cuts)


def test_a_stream_is_masked_at_each_single_cut_and_byte_by_byte():
    for cut in range(700):
        check_stream([cut])
    check_stream(range(700))


def check_stream(cuts):
    text = f"a {PASSWORD}\ntoken: '{DRAWN}' ghp_{DRAWN * 2}\n{PRIVATE_KEY}x://u:{DRAWN}@h done"
    values, parts = Secrets.of(f"PASSWORD={PASSWORD}".encode()).values, []
    masker, edges = Masker(lambda: values, parts.append), [0, *sorted(cuts), len(text)]
    for start, end in pairwise(edges):
        masker.write(text[start:end].encode())
    masker.flush()
    result = b"".join(parts).decode()
    assert [each for each in (PASSWORD, DRAWN, *KEY_LINES) if each[:5] in result] == []
    assert result.count("[secret]") == 4 + len(KEY_LINES)
    assert (result.count("\n"), result[-7:]) == (text.count("\n"), "@h done")


@pytest.mark.parametrize("prompt", ["Password: ", "ready", "on http://localhost:3000", "...."])
def test_a_prompt_is_not_held_back(prompt):
    parts = []
    Masker(lambda: [KEY.encode()], parts.append).write(prompt.encode())
    assert b"".join(parts).decode() == prompt
