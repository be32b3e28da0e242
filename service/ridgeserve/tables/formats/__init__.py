"""One reader for each way a table arrives."""
