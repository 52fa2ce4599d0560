"""Spaces of possible runs, and searches through them."""
