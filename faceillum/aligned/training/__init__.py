"""What `fit` and `faceillum refit` run. Using a method never loads it."""
