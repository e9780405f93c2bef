"""Photometric stereo on arrays: the solver, its warning of wrong lights, and integration."""
