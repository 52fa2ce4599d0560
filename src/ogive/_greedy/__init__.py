"""Barron's greedy approximation: dictionaries, the search for a term, and the path of fits."""
