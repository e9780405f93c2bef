"""Training the network behind `decompose`. All but `sitters` and `models` need PyTorch."""
