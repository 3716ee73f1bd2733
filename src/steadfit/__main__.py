"""`python -m steadfit`."""

from steadfit.cli import main

if __name__ == "__main__":
    main(prog_name="steadfit")
