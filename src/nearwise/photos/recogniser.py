"""PP-OCRv6's small recogniser: a pretrained network that reads one line of writing."""

import threading
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from nearwise.errors import InputError
from nearwise.photos.pixels import Floats, Pixels
from nearwise.photos.punctuation import PUNCTUATION, as_written

ROWS, COLUMNS = 48, 320
"""The network learned from lines this high, padded with grey to this width. It reads worse without that."""
ALPHABET = "0123456789" + PUNCTUATION
ENTRIES = [*([33 + digit] for digit in range(10)), [14, 115, 708], [12], [7], [13, 698, 699, 946], [15]]
"""Where each symbol is in the network's dictionary. Raised points and long dashes count as the plain ones."""
BEAM, UNLIKELY = 20, 1e-3
"""This many texts are kept at each step, and a symbol with a smaller chance is not followed."""
SAMPLE = "-1,234.56/7890"


class Recogniser:
    """Threads may share one."""

    def __init__(self, path: Path) -> None:
        """Raises `InputError` unless the network reads a known sample, which also checks its dictionary."""
        self._lock = threading.Lock()
        line = cv2.putText(np.full((ROWS, COLUMNS), 255, np.uint8), SAMPLE, (8, 34), 0, 1, (0,), 2)
        try:
            self._network = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
            sound = self.read(line)[0][SAMPLE] > 0.5
        except (cv2.error, IndexError, ValueError):
            sound = False
        if not sound:
            raise InputError(
                f"{path} did not read a test line. Give PP-OCRv6's small recogniser as an ONNX file. "
                f"It needs OpenCV 5 or later, and this is {cv2.__version__}."
            )

    def read(self, line: Pixels) -> tuple[dict[str, float], float]:
        """The chance of each likely number in a picture ROWS high, and the share of it that is no letters."""
        batch = cv2.dnn.blobFromImage(np.dstack([line] * 3)[..., :3], 2 / 255, mean=[127.5] * 3, swapRB=True)
        with self._lock:
            self._network.setInput(np.pad(batch, [(0, 0)] * 3 + [(0, max(COLUMNS - line.shape[1], 0))]))
            steps = self._network.forward()[0].astype(np.float64)
        written = steps[:, 1:-1].sum(axis=1)  # the first class is no character, and the last a space
        symbols = np.column_stack([steps[:, classes].sum(axis=1) for classes in ENTRIES]) + 1e-12
        # Where it sees a letter, such as an O, it is asked for the likeliest symbol instead.
        texts = _texts(symbols * (written / symbols.sum(axis=1))[:, None])
        return texts, float(symbols.sum() / max(written.sum(), 0.5))


def _texts(steps: Floats) -> dict[str, float]:
    """CTC's beam search, over steps by symbols. A symbol counts twice only with an empty step between."""
    beam = {("", ""): 1.0}
    for step in steps:
        moves = [(ALPHABET[at], step[at]) for at in np.flatnonzero(step > UNLIKELY)] + [("", 1 - step.sum())]
        grown: dict[tuple[str, str], float] = defaultdict(float)
        for (text, last), chance in beam.items():
            for symbol, odds in moves:
                grown[text if symbol == last else text + symbol, symbol] += chance * odds
        beam = dict(sorted(grown.items(), key=lambda item: -item[1])[:BEAM])
    texts: dict[str, float] = defaultdict(float)
    for (text, _), chance in beam.items():
        texts[as_written(text)[0]] += max(chance, 0)
    return texts
