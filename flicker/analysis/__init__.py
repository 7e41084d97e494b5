"""Searching results for moments, by a gesture's name or by likeness to a pose.

`gestures.py` and `likeness.py` score every pose, `moments.py` turns the scores into stretches of
time, and `search.py` ranks the stretches of many films.
"""
