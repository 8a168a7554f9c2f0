"""Values of the feature matrix, written back for people to read."""

import numpy as np

from nearwise.tables.features import UNSEEN, Column


def display(value: float, column: Column, digits: int = 12) -> str:
    """Write one value of a column as a person would."""
    if column.kind == "category":
        return "(unseen)" if value == UNSEEN else column.categories[int(value)] or "(gap)"
    if np.isnan(value):
        return "(gap)"
    # Through `str`, a 32-bit 0.1 stays 0.1.
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e17 else f"{float(str(value)):.{digits}g}"
