"""Time and peak memory of every command and entry point, beside the peers."""
