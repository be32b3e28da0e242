"""The routes of ridgeserve's own API."""
