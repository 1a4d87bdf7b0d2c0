"""What the judge does in C. Each module is one file here."""
