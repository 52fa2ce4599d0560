"""Many related targets: which few of them to fit, and how the rest follow from those."""
