"""From a model and rows to predictions, explanations, error figures and diagnostics. Nothing here trains."""
