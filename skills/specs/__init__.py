"""The catalogue's keys and their rules. Files and forms are both checked by these."""
