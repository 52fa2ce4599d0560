"""Saved models, exports, and handles for the C API."""
