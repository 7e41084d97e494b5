"""Speed: the throughput of a film over numbers of workers, and the sweep of the cascade.

Comparisons with other tools are outside the package, in `benchmarks/`.
"""
