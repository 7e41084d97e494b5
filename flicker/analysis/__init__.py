"""Searching results for moments: by a gesture's name, or by likeness to a pose.

`gestures.py` and `likeness.py` score every pose, `moments.py` makes stretches of the scores, and
`search.py` ranks those of many films.
"""
