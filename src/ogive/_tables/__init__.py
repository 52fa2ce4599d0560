"""Users' arrays and data frames, read as one numeric array with typed columns."""
