"""A capture's folder, made ready for photometric stereo."""

from ..data.captures import read_capture as read_capture
