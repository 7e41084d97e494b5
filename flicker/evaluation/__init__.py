"""Scoring poses against labels.

`parts.py` chooses whom to score, and `predictors.py` predicts their joints. `metrics.py` and
`average_precision.py` measure the predictions, `report.py` gathers the figures, and `mistakes.py`
and `plot.py` show them.
"""
