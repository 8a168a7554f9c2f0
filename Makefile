# Short names for the chores in tasks.py.
PYTHON ?= python3

.PHONY: demo test lint bench lock wheels
demo test lint bench lock wheels:
	$(PYTHON) tasks.py $@ $(ONLY)
