"""The `geomops` command."""
