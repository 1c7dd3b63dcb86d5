"""What is configured: systems, skills, roles, agents, users and credentials, and who may call what."""
