"""The protocol for a member of the average, and one module for each kind."""
