"""Solutions for the suite `domains`, a module for each domain."""
