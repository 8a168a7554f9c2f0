"""The standard model's cache."""

import numpy as np
import pytest

from nearwise.models.sample import sample_digits
from nearwise.photos import glyphs, standard, training_set


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """Records each build, which is small, and keeps the cache in an empty folder."""
    done = []

    def few_examples(_sample):
        done.append(1)
        pictures = sample_digits().features.values[::500].reshape(-1, 28, 28)
        return training_set.as_examples(zip(pictures, "0123456789", strict=True))

    monkeypatch.setattr(standard, "standard_examples", few_examples)
    monkeypatch.setattr(standard.platformdirs, "user_cache_path", lambda _name: tmp_path / "cache")
    return done


def load():
    return standard.standard_model.__wrapped__()


def test_is_built_once(builds):
    built, loaded = load(), load()
    assert len(builds) == 1
    assert np.array_equal(built.shapes, loaded.shapes)
    assert built.local == loaded.local


@pytest.mark.parametrize(
    "damage", [lambda whole: b"", lambda whole: whole[:900] + b"\x55" * 99 + whole[999:]]
)
def test_a_damaged_file_is_built_again(builds, damage):
    shapes = load().shapes
    standard.cache_file().write_bytes(damage(standard.cache_file().read_bytes()))
    assert np.array_equal(load().shapes, shapes)
    load()
    assert len(builds) == 2


def test_works_where_nothing_can_be_written(builds, tmp_path):
    (tmp_path / "cache").touch()
    assert len(load().labels) == 10


def test_the_key_follows_the_code_that_builds_it(monkeypatch, tmp_path):
    source = tmp_path / "photos" / "training_set.py"
    source.parent.mkdir()
    monkeypatch.setattr(standard, "__file__", str(source.with_name("standard.py")))
    source.write_text("COPIES = 3")
    before = standard.cache_file()
    source.write_text("COPIES = 4")
    assert standard.cache_file() != before


def test_the_short_features_fit_their_bytes(reader):
    shapes = reader.model.shapes
    assert np.isin(shapes, (0, 255)).mean() < 0.001


@pytest.mark.parametrize("digit", glyphs.FAMILIES)
def test_fresh_drawings_of_a_family_are_read_as_its_digit(reader, digit):
    rng = np.random.default_rng(99)
    paths = glyphs.FAMILIES[digit].split(",") * 50
    drawn = training_set.as_examples((glyphs.draw(path, rng), digit) for path in paths)
    assert np.mean(reader.model.predict(drawn.features).probabilities.argmax(axis=1) == int(digit)) > 0.95
