"""What a user without a usable GPU is told. PyTorch is a stand-in here."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import nearwise
from nearwise import errors
from nearwise.runtime import device


@pytest.fixture
def torch(monkeypatch):
    cuda = SimpleNamespace(
        is_available=lambda: True,
        get_device_capability=lambda _: (9, 0),
        get_device_name=lambda _: "Tesla T4",
    )
    stand_in = SimpleNamespace(__version__="2.11.0", version=SimpleNamespace(cuda="13.0"), cuda=cuda)
    stand_in.Tensor = type("Tensor", (), {})  # SciPy looks for it in whatever is called torch
    monkeypatch.setitem(sys.modules, "torch", stand_in)
    monkeypatch.setattr(errors, "find_spec", lambda _: True)
    monkeypatch.setattr(device, "_require_gpu", device._require_gpu.__wrapped__)
    return stand_in


ROWS, LABELS = np.eye(16), np.arange(16) % 2
ESTIMATORS = [
    name for name in nearwise.__all__ if "Neighbors" in name or name.startswith(("Local", "ShapeC", "Table"))
]


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_without_the_extra_every_estimator_says_how_to_get_it(name, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    with pytest.raises(nearwise.InputError, match=r'pip install "\.\[cuda\]"'):
        getattr(nearwise, name)(device="cuda").fit(ROWS, LABELS)


@pytest.mark.parametrize(
    ("part", "name", "value", "message"),
    [
        ("version", "cuda", None, "PyTorch 2.11.0 was built without CUDA"),
        ("cuda", "is_available", lambda: False, "PyTorch finds none"),
        ("cuda", "get_device_capability", lambda _: (7, 5), "the Tesla T4 is too old"),
    ],
)
def test_without_a_usable_gpu_a_command_stops_before_it_reads(torch, part, name, value, message):
    setattr(getattr(torch, part), name, value)
    with pytest.raises(
        nearwise.InputError, match=f"^device='cuda' needs an NVIDIA GPU, but {message}.*'cpu'"
    ):
        nearwise.fit("missing.csv", device="cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(ValueError, match="device= takes cpu or cuda, not 'gpu'"):
        nearwise.NearestNeighbors(device="gpu").fit(ROWS)


@pytest.mark.usefixtures("torch")
def test_a_cluster_is_refused():
    with pytest.raises(nearwise.InputError, match="or a cluster, not both"):
        nearwise.predict("train.csv", "test.csv", device="cuda", scheduler="local")


@pytest.mark.usefixtures("torch")
def test_a_small_search_stays_on_the_processor_and_the_choice_ends_with_the_call():
    assert nearwise.NearestNeighbors(device="cuda").fit(ROWS).kneighbors(ROWS, 1)[1].ravel().tolist() == [
        *range(16)
    ]
    assert not device.uses_gpu()
