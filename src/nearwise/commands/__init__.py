"""One module or folder for each command: its run, its result and its charts."""
