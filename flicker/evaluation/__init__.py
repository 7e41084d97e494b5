"""Scoring poses against labels.

`predictors.py` gets the answers, `metrics.py` and `average_precision.py` measure them, `report.py`
gathers the figures, and `mistakes.py` and `plot.py` show them.
"""
