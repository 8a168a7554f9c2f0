"""The recogniser of `--ocr`: its publisher's file from the Hugging Face Hub, or one that the user names."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from nearwise import files, progress
from nearwise.commands.read.options import OcrOptions
from nearwise.errors import InputError, require_extra
from nearwise.progress import option

if TYPE_CHECKING:
    from nearwise.photos.recogniser import Recogniser

REPOSITORY, FILE = "PaddlePaddle/PP-OCRv6_small_rec_onnx", "inference.onnx"
REVISION = "b8f84f0b80c529de40b4fbb3544b84fa7233a513"
SHA256 = "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634"


def recogniser_from(options: OcrOptions) -> "Recogniser | None":
    if options.ocr_model is None and not options.ocr:
        return None
    from nearwise.photos.recogniser import Recogniser

    path = _published() if options.ocr_model is None else Path(options.ocr_model).expanduser()
    path = path / FILE if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give {option('ocr_model')} the recogniser's ONNX file.")
    files.reading(path)
    return Recogniser(path)


def _published() -> Path:
    """The file in the hub's cache. The revision is fixed, so a cached file needs no network."""
    require_extra("ocr", "huggingface_hub")
    import huggingface_hub as hub

    if not hub.try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION):
        progress.note(f"Downloading {REPOSITORY} (21 MB, Apache-2.0) from the Hugging Face Hub, once.")
    try:
        path = Path(hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False))
    except Exception as error:  # the client passes on the errors of its transports, which share no base
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        cause = cause.removesuffix(": None")  # a refusal that gives no reason
        raise InputError(
            f"{REPOSITORY} could not be downloaded: {cause}. "
            f"Try again, or fetch its {FILE} another way and name it with {option('ocr_model')}."
        ) from None
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        raise InputError(
            f"{path.resolve()} is not the published file: its checksum differs. Delete it and try again."
        )
    return path
