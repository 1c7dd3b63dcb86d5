"""`reach demo`: a sample shop, and a catalogue that describes it."""
