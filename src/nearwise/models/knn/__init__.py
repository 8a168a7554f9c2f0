"""Plain k nearest neighbours: a metric fitted to the columns, and the vote."""
