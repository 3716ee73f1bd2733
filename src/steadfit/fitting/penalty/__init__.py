"""The elastic net of the clean rows, however many the columns."""
