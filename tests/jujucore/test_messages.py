import pytest

from jujucore import JujuError, Limits
from jujucore.messages import duration_in_words, size_in_words


@pytest.mark.parametrize(
    ("size", "words"),
    [
        (0, "0 bytes"),
        (1, "1 byte"),
        (1023, "1,023 bytes"),
        (20_000, "19.5 KiB"),
        (2**20 - 1, "1 MiB"),
        (4 * 2**20, "4 MiB"),
        (3 * 2**29, "1.5 GiB"),
        (2**52, "4,096 TiB"),
    ],
)
def test_a_size_reads_as_people_say_it(size, words):
    assert size_in_words(size) == words


@pytest.mark.parametrize(
    ("ms", "words"),
    [
        (0, "0 seconds"),
        (250, "250 milliseconds"),
        (1500, "1.5 seconds"),
        (90_000, "90 seconds"),
        (3_600_000, "1 hour"),
        (7_776_000_000, "90 days"),
        (8_640_000_001, "100 days"),
    ],
)
def test_a_time_reads_as_people_say_it(ms, words):
    assert duration_in_words(ms) == words


@pytest.mark.parametrize(
    ("name", "amount", "words"),
    [
        ("media_bytes", 3 * 2**30, "3 GiB, which is over the limit of 2 GiB (mediaBytes)"),
        ("media_bytes", 2**31 + 1, "just over the limit of 2 GiB (mediaBytes)"),
        ("audio_ms", 150_000, "150 seconds, which is over the limit of 2 minutes (audioMs)"),
        ("todos", 1001, "1,001, which is over the limit of 1,000 (todos)"),
    ],
)
def test_a_refusal_gives_the_limit_in_words_and_names_its_setting(name, amount, words):
    with pytest.raises(JujuError) as refused:
        Limits().check(name, amount, "It")
    assert refused.value.message == f"It is {words}."
    assert refused.value.detail["maximum"] == getattr(Limits(), name)
