"""`python -m poolcheck`."""

from poolcheck.cli.main import main

main()
