"""From a table and settings to a model, and from a model and rows to answers. No HTTP, no store."""
