"""Forms build the same documents as catalogue files, and are checked by the same rules."""
