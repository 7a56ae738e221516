"""Several studies side by side: their ranks, their paired ratios, and those pooled over screens."""
