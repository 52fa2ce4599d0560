"""Questions asked of a fitted function: its sensitivities and its optimum."""
