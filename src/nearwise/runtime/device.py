"""Where searches run: on the processor alone, or on an NVIDIA GPU too."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from nearwise.errors import InputError, require_extra
from nearwise.progress import option

_device: ContextVar[str] = ContextVar("device", default="cpu")


def uses_gpu() -> bool:
    return _device.get() == "cuda"


@contextmanager
def using(device: str) -> Iterator[None]:
    """Search on this device inside the block, or stop at once if it is not there."""
    if device not in ("cpu", "cuda"):
        raise InputError(f"{option('device')} takes cpu or cuda, not {device!r}.")
    if device == "cuda":
        _require_gpu()
    token = _device.set(device)
    try:
        yield
    finally:
        _device.reset(token)


@cache
def _require_gpu() -> None:
    require_extra("cuda", "torch", "triton")
    import torch

    if torch.version.cuda is None:
        cause = f"PyTorch {torch.__version__} was built without CUDA. Install a build that has it"
    elif not torch.cuda.is_available():
        cause = "PyTorch finds none. Check the driver with nvidia-smi, and CUDA_VISIBLE_DEVICES"
    elif torch.cuda.get_device_capability(0) < (8, 0):  # the oldest that Triton supports
        cause = f"the {torch.cuda.get_device_name(0)} is too old. Use one of compute capability 8.0 or later"
    else:
        return
    raise InputError(
        f"{option('device', 'cuda')} needs an NVIDIA GPU, but {cause}, or give {option('device', 'cpu')}."
    )
