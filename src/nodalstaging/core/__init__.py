"""What the features share. Nothing here imports a feature."""
