from adapters.connection import ConnectionSpec
from adapters.spec import Text
from skills.error_rules import ErrorRule
from skills.specs.names import Name


class SystemSpec(ConnectionSpec):
    name: Name
    description: Text = ""
    enabled: bool = True
    error_rules: list[ErrorRule] = []
    detect_failures: bool = True
