"""Solvers by Newton's method and conjugate gradients, which multiply by K and never factorise it."""
