"""One upstream call per protocol. Nothing here knows of Django, policy or the trail."""
