"""The fitted Model: its predictions, posterior and noise."""
