"""What is stored: the model, its reports, the artifact and its upgrades, export and import."""
