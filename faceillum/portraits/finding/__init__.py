"""From a photograph to fitted heads: the networks, the search and the fit."""
