"""Reading files into typed tables."""
