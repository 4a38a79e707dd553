"""The stages in order, from a sheet to a run folder. `msfeat` exports the public functions."""
