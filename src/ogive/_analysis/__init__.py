"""Questions asked of a fitted function: its sensitivities, its optimum and the next runs."""
