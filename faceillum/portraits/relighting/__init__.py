"""Changing the light on a fitted head, in three stages with plain data between them (notebook 09).

parts = decompose(portrait)                    # the light, and the face without it
shading = shade(parts, fi.direction(50, 20))   # the head in another light
image = composite(photo, parts, shading)       # the photograph, times new over old
"""
