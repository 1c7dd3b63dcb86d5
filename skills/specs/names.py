from typing import Annotated

from pydantic import AfterValidator, Field

from adapters.spec import Line

Name = Annotated[Line, Field(min_length=1, max_length=64)]
UserId = Annotated[Line, Field(min_length=1, max_length=255)]
OrderedNames = Annotated[list[Name], AfterValidator(lambda names: list(dict.fromkeys(names)))]
Names = Annotated[list[Name], AfterValidator(lambda names: sorted(set(names)))]
