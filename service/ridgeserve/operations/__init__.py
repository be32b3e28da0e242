"""The use cases, free of HTTP. Only this package talks to the store."""
