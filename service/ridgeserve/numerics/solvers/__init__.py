"""One file a way of fitting. Each ends in the same Expansion."""
