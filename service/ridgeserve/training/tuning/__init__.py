"""Choosing the kernel, γ and λ by cross-validation."""
