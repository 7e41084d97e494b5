"""Running films on a pool of workers: segments, the journal, resuming and clusters.

`film.process_film` runs one film, and `batch` and `cluster` call it for many. `worker` finds the
poses in one segment. `closing` then turns all the stored rows into the results file.
"""
