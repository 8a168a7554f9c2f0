"""The command line: parse, call one function, print."""

from nearwise.cli.app import main

__all__ = ["main"]
