"""Measuring speed: a film's throughput by number of workers, and the cascade's trade-off.

Comparisons with other tools are outside the package, in `benchmarks/`.
"""
