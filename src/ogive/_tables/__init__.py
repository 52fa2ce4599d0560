"""Users' arrays, data frames and cells of text, read as one numeric array with typed columns."""
