"""Refit the average faces with which `relight(aligned=True)` works.

    python scripts/fit_relighting.py CroppedYale

The first ten people are left out, so that they can score it. The averages derive from the Extended
Yale Face Database B (Georghiades, Belhumeur and Kriegman, 2001; Lee, Ho and Kriegman, 2005), which
is free for research use only.
"""

import sys

import faceillum as fi
from faceillum.aligned.relighting import SHIPPED, Relighter

faces = fi.load_faces(sys.argv[1])
if len(others := faces.names[10:]) < 10:
    sys.exit("the averages must cover at least ten people, so that none can be recovered")
Relighter.fit(faces.of(*others)).save(SHIPPED)
