"""Kernel models as a microservice."""
