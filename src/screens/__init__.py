"""Files in, one normalised screen out. Nothing here knows of regression."""
