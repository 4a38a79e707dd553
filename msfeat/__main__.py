"""`python -m msfeat`."""

from msfeat.cli import main

main()
