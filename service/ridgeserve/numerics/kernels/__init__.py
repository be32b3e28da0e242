"""Kernels: their families, and their values between rows."""
