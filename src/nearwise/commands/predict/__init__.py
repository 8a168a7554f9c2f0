"""`predict`: label new rows."""
