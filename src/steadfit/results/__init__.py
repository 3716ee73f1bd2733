"""Formulas, and what a fitted model can tell."""
