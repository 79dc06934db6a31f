"""`python -m optally` is the command."""

from optally_command import main

main()
