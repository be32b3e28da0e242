"""Sums of decision trees: the forest that answers, and the boosting that grows it."""
