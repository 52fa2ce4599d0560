"""Checks on arguments, threads and shared types."""
