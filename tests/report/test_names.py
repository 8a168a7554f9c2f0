from hypothesis import given
from hypothesis import strategies as st

from nearwise.report.names import short_names, shortened, width

QUESTION = "How satisfied were you with the {} during your most recent order?"


def test_names_that_start_and_end_alike_show_what_differs():
    names = [QUESTION.format("price"), "age", QUESTION.format("speed of delivery")]
    assert list(short_names(names).values()) == ["…price…", "age", "…speed of delivery…"]


def test_wide_characters_count_double():
    (short,) = short_names(["顧客が最後に店舗を訪問してからの経過日数"], 12).values()
    assert short == "顧客が…日数"


@given(st.lists(st.lists(st.sampled_from(["a", "long", " ", "\n", "日本", "7", "x" * 30])).map("".join)))
def test_short_names_fit_and_differ_whatever_the_names(names):
    short = short_names(names, 16)
    assert list(short) == list(dict.fromkeys(names))
    assert len(set(short.values())) == len(short)
    assert all(width(name) <= 17 and name.isprintable() for name in short.values())


def test_a_vowel_sign_is_never_parted_from_its_letter():
    assert shortened("की" * 20, 16) == "की" * 5 + "…" + "की" * 2
    assert list(short_names(["कि" * 20 + "कीम", "कि" * 20 + "कुम"]).values()) == ["…की…", "…कु…"]
