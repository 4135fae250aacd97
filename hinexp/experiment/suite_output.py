"""Write the summary files of a suite without overwriting a file that hinexp did not generate."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hinexp.support.output_directory import FileContents, validate_writable, write_files_atomically


@dataclass(frozen=True)
class SuiteOutput:
    """The files that a suite writes beside the directories of its experiments."""

    directory: Path
    file_names: Sequence[str]
    """Every file that the suite may write, relative to `directory`."""
    is_generated: Callable[[Path, str], bool]
    """Tells from the content whether an existing file, given by directory and name, is generated.

    A git clone has the generated files, but not the manifest that lists them.
    """

    def validate_ownership(self) -> None:
        """Raise a `UserError` if one of `file_names` exists and hinexp did not generate it."""
        validate_writable(
            self.directory, self.file_names, recognised_names=self._list_generated_files()
        )

    def write_files(
        self, contents: FileContents, outdated: Iterable[str], print_message: Callable[[str], None]
    ) -> None:
        """Write the files together, and keep a copy of each that the user has edited.

        Args:
            contents: The content of each file, by its name.
            outdated: The names of generated files to delete unless they are in `contents`.
            print_message: Receives the path of each copy.
        """
        generated = self._list_generated_files()
        for path in write_files_atomically(
            self.directory, contents, outdated, recognised_names=generated
        ):
            print_message(f"A file that you had edited is kept as {path}")

    def _list_generated_files(self) -> list[str]:
        """Return those of `file_names` that exist and are generated."""
        existing = (name for name in self.file_names if (self.directory / name).is_file())
        return [name for name in existing if self.is_generated(self.directory, name)]
