"""The path of a call. Start with pipeline.py."""
