"""A predefined split, read from files."""

from pydantic import StrictStr

from hinexp.splitter.rules.predefined import PredefinedSplit


class FileSplit(PredefinedSplit):
    """Reads a predefined split from files. A file's name may hold `{seed}`."""

    train: StrictStr
    """The file of training links."""
    test: StrictStr
    """The file of test links."""
    validation: StrictStr | None = None
    """The file of validation links. Without it they are drawn at random when needed."""

    @property
    def files(self) -> dict[str, str]:
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        return {part: file for part, file in parts.items() if file}

    @property
    def has_validation(self) -> bool:
        return bool(self.validation)
