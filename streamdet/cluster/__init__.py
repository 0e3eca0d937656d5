"""More cores than one machine has: files, folds and range shards on Dask workers."""
