"""Fitting members to a target's values and slopes together."""
