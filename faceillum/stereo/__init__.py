"""Photometric stereo: calibration, the solver, integration, and checks."""
