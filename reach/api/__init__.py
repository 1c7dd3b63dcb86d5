"""The REST door. It parses and renders; every decision is the gateway's."""
