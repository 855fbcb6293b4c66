import pytest
from hypothesis import given
from hypothesis import strategies as st

from visipam.io.text import decoded


def table(ids):
    rows = [f"{id},{item},{marker},100,12{item}\n" for id in ids for item in (1, 2) for marker in ("red", "green")]
    return "participant,item,marker,x,y\n" + "".join(rows)


@pytest.mark.parametrize(
    ("encoding", "ids"),
    [
        ("cp1252", ["José", "Zoë", "Šárka"]),
        ("cp1252", ["Müller", "Søren", "François", "João"]),
        ("cp1250", ["Dvořák", "Őri", "Łukasz"]),
        ("cp1251", ["Иван", "Мария"]),
        ("shift_jis", ["山田", "鈴木", "佐藤"]),
        ("mac_roman", ["José", "Müller", "Zoë"]),
        ("utf-16", ["José", "山田"]),
        ("utf-8-sig", ["José", "山田"]),
    ],
)
def test_ids_survive_the_code_pages_that_spreadsheets_save(encoding, ids):
    assert decoded(table(ids).encode(encoding), "a.csv") == table(ids)


@given(st.lists(st.text(st.characters(categories=["L", "M", "N", "P", "S"]), min_size=1), min_size=1, max_size=3))
def test_utf8_is_always_read_as_utf8(ids):
    assert decoded(table(ids).encode(), "a.csv") == table(ids)


WESTERN = "Núñez Peña Søren Bjørn Niccolò Conceição Simões Hélène Agnès Ægir Weiß Jääskeläinen O’Brien Anaïs p1"


@given(st.lists(st.sampled_from(WESTERN.split()), min_size=1, max_size=5, unique=True))
def test_western_windows_names_stay_right_however_few(ids):
    assert decoded(table(ids).encode("cp1252"), "a.csv") == table(ids)


def test_one_accent_at_the_end_of_a_long_file_counts():
    text = table(["p1"] * 20_000 + ["Zoë"])
    assert decoded(text.encode(), "a.csv") == text
