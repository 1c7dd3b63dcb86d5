"""The catalogue file: reading it, making the database match it, and writing it back out."""
