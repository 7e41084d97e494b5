"""Searching results for moments, by a gesture's name or by likeness to a pose.

`gestures.py` and `likeness.py` score every pose, `moments.py` turns the scores into stretches of
time, `scores.py` gives a gesture's stretches their probabilities, and `search.py` ranks those of
many films.
"""
