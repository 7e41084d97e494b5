"""Turns the public data behind the shipped weights into datasets that `flicker train` reads."""
