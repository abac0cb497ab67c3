"""Reading and checking what users pass, for every entry point."""
