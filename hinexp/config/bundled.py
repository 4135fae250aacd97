"""The configs and the example data that are bundled with hinexp."""

from pathlib import Path


def get_bundled_directory(name: str) -> Path:
    """Return the project's top-level directory `name`, which a wheel has inside the package."""
    package = Path(__file__).parents[1]
    if (package / "bundled").exists():
        return package / "bundled" / name
    return package.parent / name


def list_bundled_configs() -> dict[str, Path]:
    """Return the path of each bundled config by its name."""
    return {path.stem: path for path in sorted(get_bundled_directory("configs").glob("*.yaml"))}
