"""`python -m hinexp`."""

from hinexp.cli import main

main()
