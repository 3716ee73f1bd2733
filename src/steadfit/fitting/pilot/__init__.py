"""The search for the plane of the majority, with which both estimands start."""
