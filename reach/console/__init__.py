"""The Django admin, for business admins and compliance staff."""
