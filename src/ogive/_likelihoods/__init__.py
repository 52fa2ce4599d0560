"""How a target is distributed around a member's output: one module for each family."""
