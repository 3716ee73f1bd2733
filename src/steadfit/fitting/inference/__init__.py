"""What follows a fit: standard errors, the law of the noise, and which cell of a bad row is wrong."""
