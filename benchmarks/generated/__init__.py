"""Random regression problems, on which the weighing rule and the intervals are fitted."""
