from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """One fault, as data. Members that do not apply are empty, 0 or None."""

    fault: str
    reason: str
    advice: str
    argument: int
    argument_name: str
    argument_type: str
    path: str
    other_path: str
    type: str
    use: str
    file: str
    line: int
    column: int
    index: int | None
    extent: int | None


class Error(Exception):
    """What Ravel refuses, or a check that failed in a kernel. Its text is the whole report."""

    __module__ = "ravel"

    def __init__(
        self, report: str, kernel: str, diagnostics: tuple[Diagnostic, ...]
    ) -> None:
        super().__init__(report, kernel, diagnostics)
        self.kernel = kernel
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return str(self.args[0])

    @property
    def fault(self) -> str:
        """The kind of the first diagnostic, such as "out_of_range"."""
        return self.diagnostics[0].fault

    @property
    def paths(self) -> list[str]:
        """The path of each diagnostic that has one, such as "src[].hits[].charge"."""
        return [each.path for each in self.diagnostics if each.path]
