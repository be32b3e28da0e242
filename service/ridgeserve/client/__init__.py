"""The Python client. The command line shares its connection, its retries and its way of following a job."""

from ridgeserve.client.calls import Client

__all__ = ["Client"]
