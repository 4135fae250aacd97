"""Jobs, their cache, and their pools: this process, worker processes or a Dask cluster."""
