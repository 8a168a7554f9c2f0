"""`explain`: the reasons behind an answer."""
