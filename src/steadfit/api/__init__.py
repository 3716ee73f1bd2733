"""`steadfit.fit`, `steadfit.load` and the result that they return."""
