"""The `realistic` suite: random airframes, with the imperfections of real installations."""
