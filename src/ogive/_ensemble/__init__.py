"""Choosing members, fitting them in stages, and averaging them."""
