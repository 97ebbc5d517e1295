"""One module a stage, each with a `run(job)` that fills `job.out` and returns its record of results."""
