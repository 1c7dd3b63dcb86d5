"""The Django project, and everything that joins adapters, the catalogue and the trail."""
