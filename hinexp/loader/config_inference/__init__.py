"""`hinexp init`: infer a commented config from data files, verify it, and ask about ambiguities.

`file_discovery` reads paths into `TableProfile`s of `ColumnProfile`s, whose names `vocabulary`
interprets, and `join_detection` joins two of them. `task_selection`, `side_relations`,
`node_features` and `knowledge_graphs` fill a `ConfigDraft`, and `id_alignment` reconciles its ids.
`column_checks`, `relation_checks` and `protocol_checks` verify the result, and `rendering` formats
it as YAML.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from hinexp.loader.archives import get_disk_path
from hinexp.loader.config_inference.column_checks import verify_columns
from hinexp.loader.config_inference.draft import ConfigDraft
from hinexp.loader.config_inference.file_discovery import discover_tables
from hinexp.loader.config_inference.id_alignment import align_ids
from hinexp.loader.config_inference.join_detection import join_tables
from hinexp.loader.config_inference.knowledge_graphs import add_knowledge_graphs, is_entity_mapping
from hinexp.loader.config_inference.relation_checks import verify_relations
from hinexp.loader.config_inference.rendering import render_config
from hinexp.loader.config_inference.side_relations import add_side_relations
from hinexp.loader.config_inference.task_selection import add_task
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.source import Source


def infer_config(
    paths: Sequence[Path],
    reader_options: Mapping[str, object],
    encoding_by_file: Mapping[str, str] | None = None,
) -> tuple[str, list[str]]:
    """Infer a config from data files, and verify it.

    Args:
        paths: Files, directories and zip archives.
        reader_options: Config keys, such as `separator`, that apply to every file.
        encoding_by_file: Encodings that override `reader_options`, by file name.

    Returns:
        The config as YAML, and the questions that its comments contain.

    Raises:
        UserError: If a file in `paths` is unreadable, or no table holds links.
    """
    with prefix_config_errors():
        default_source = Source.model_validate(dict(reader_options))
        source_by_file = {
            file_name: Source.model_validate({**reader_options, "encoding": encoding})
            for file_name, encoding in (encoding_by_file or {}).items()
        }
    directories = [
        (path if path.is_dir() else get_disk_path(path).parent).resolve() for path in paths
    ]
    directory = Path(os.path.commonpath(directories))
    draft = ConfigDraft(directory if paths[0].is_absolute() else Path(os.path.relpath(directory)))
    tables = discover_tables(draft, paths, directory, default_source, source_by_file)
    tables = join_tables(draft, tables)

    task_table = add_task(draft, tables)
    side_tables = [table for table in tables if table is not task_table]
    graphs = [table for table in side_tables if table.is_knowledge_graph]
    mappings = [table for table in side_tables if graphs and is_entity_mapping(table)]
    add_side_relations(draft, [table for table in side_tables if table not in graphs + mappings])
    add_knowledge_graphs(draft, [table for table in graphs if table not in mappings], mappings)
    draft.prune_node_types()
    align_ids(draft)

    for question in [*verify_columns(draft, tables), *verify_relations(draft)]:
        draft.add_question(question)
    return render_config(draft, tables), draft.questions
