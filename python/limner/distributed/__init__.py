"""Fitting and scoring on Dask arrays and frames. Only statistics leave a partition."""
