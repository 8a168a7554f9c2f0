"""The commands of the mushroom study in docs/studies.md give the figures on that page."""

import pytest

from tests.pages import page_text, run_page

PAGE = page_text("studies.md", "Mushrooms")
STEPS = "describe rank published curve subsets link models coded unseen study"

# KMeans(k, n_init=10, random_state=0) of scikit-learn 1.9 on the one-hot columns, for k = 1 to 30.
BEST_OF_TEN = """
92547 78432 66450 58675 53284 49726 47748 46611 43428 41905 41041 40391 39810 38769 38523
37425 36757 36048 35574 35354 34684 34223 33562 33388 33248 32773 32556 31986 31800 31328
"""


@pytest.fixture(scope="module")
def page(data, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("mushrooms"))
        (folder / "mushrooms.csv").symlink_to(data / "mushroom" / "mushrooms.csv")
        return dict(zip(STEPS.split(), run_page("studies.md", "Mushrooms"), strict=True))


def cells(values, form):
    return "| " + " | ".join(format(value, form) for value in values) + " |"


def test_the_file_is_described(page):
    found = page["describe"]
    assert (found["rows"], found["label"], found["classes"]) == (8124, "class", {"e": 4208, "p": 3916})
    assert (found["gaps"], found["duplicates"], found["giveaways"]) == (2480, 0, {})
    assert [column["name"] for column in found["columns"] if column["kind"] != "category"] == ["veil-type"]


def test_both_rankings(page):
    true, published = (
        [(c["name"], round(c["chi2"], 1)) for c in page[key]["columns"][:6]] for key in ("rank", "published")
    )
    assert true == [
        ("odor", 7659.7),
        ("spore-print-color", 4602.0),
        ("gill-color", 3765.7),
        ("ring-type", 2956.6),
        ("stalk-surface-above-ring", 2808.3),
        ("stalk-surface-below-ring", 2684.5),
    ]
    assert published == [
        ("gill-size", 12761.0),
        ("gill-color", 11141.5),
        ("gill-spacing", 8573.1),
        ("bruises", 8231.1),
        ("stalk-root", 2976.8),
        ("ring-type", 2227.8),
    ]
    for one, other in zip(true, published, strict=True):
        assert cells([*one, *other], "") in PAGE


def test_k_means_is_as_good_as_ten_starts_at_every_k_and_marks_nothing(page):
    sse = [step["sse"] for step in page["curve"]["curve"]]
    assert sse == sorted(sse, reverse=True)
    for ours, theirs in zip(sse, map(float, BEST_OF_TEN.split()), strict=True):
        assert ours <= 1.01 * theirs
    assert (round(sse[0]), round(sse[1])) == (92547, 78432)
    for k, published in {10: 41905, 23: 33562, 30: 31328}.items():
        assert 0.97 * published <= sse[k - 1] <= 1.01 * published
    assert page["curve"]["elbow"] is None


def test_subsets_are_compared_by_their_shares(page):
    shares = {(step["top"], step["k"]): step["share"] for step in page["subsets"]["curve"]}
    expected = {
        (4, 23): 0.16,
        (4, 30): 0.12,
        (6, 23): 0.22,
        (6, 30): 0.18,
        ("all", 23): 0.36,
        ("all", 30): 0.34,
    }
    assert shares == pytest.approx(expected, abs=0.01)


def test_linking_finds_the_species(page):
    found = page["link"]
    assert (found["groups"], found["purity"]) == (23, 1)
    assert (found["sizes"][:3], found["sizes"][-1]) == ([1728, 1728, 1296], 8)


@pytest.mark.parametrize(("step", "form"), [("models", ".2%"), ("coded", ".2%"), ("unseen", ".1%")])
def test_the_accuracies_are_those_on_the_page(page, step, form):
    assert cells([1 - result["error"] for result in page[step]["results"]], form) in PAGE


def test_an_unseen_species_is_a_leading_finding(page):
    study = page["study"]
    assert study["chosen"]["error"] == 0
    assert study["unseen_groups"]["confusion"][1][0] == 1692
    assert study["findings"][1]["warning"]
    assert "61.7%" in study["findings"][1]["headline"]
    assert "55.5% right for linear regression" in study["findings"][1]["detail"]
    assert "98.52%" in study["findings"][2]["detail"]
    assert 0.63 <= 1 - page["unseen"]["results"][1]["error"] <= 0.70
    assert 1600 <= (missed := page["unseen"]["confusion"][1][0]) <= 1900
    assert f"still calls {missed:,} poisonous" in PAGE
