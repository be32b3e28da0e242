"""What a caller may ask for, and the plan that it comes to."""
