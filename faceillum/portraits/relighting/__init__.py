"""Changing the light on a fitted head."""
