"""`python -m faceillum` is the `faceillum` command."""

from .lab.runner import main

main()
