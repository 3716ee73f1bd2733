"""The paper's descent and its baseline, on a table."""
