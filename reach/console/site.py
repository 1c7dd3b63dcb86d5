from importlib import import_module

_PAGES = ("skills", "systems", "people", "groups", "agents", "trail", "history", "invocations")


def register_pages() -> None:
    for subject in _PAGES:
        import_module(f"reach.console.pages.{subject}")
