"""From the numeric array to the standardised features that members are fitted to."""
