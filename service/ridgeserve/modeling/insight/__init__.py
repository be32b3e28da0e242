"""How sure a model is, and why it says what it says. Arrays in, arrays out."""
