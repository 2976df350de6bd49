"""`python -m mtportfolio`."""

from mtportfolio.cli import main

main()
