"""What `geomops run`, `register()` and `report()` share. None of it imports torch."""
