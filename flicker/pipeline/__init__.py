"""One film or many through the pool of workers: segments, the journal, resuming, clusters.

`film.process_film` is the whole way of one film; `batch` and `cluster` call it for many. `worker`
is what happens to a segment, and `closing` what happens to all the rows at the end.
"""
