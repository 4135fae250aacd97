"""Load a drafted config, and ask about relations that the loaded network shows to be wrong."""

from collections.abc import Iterator

import numpy as np
import yaml

from hinexp.graph.network import Network
from hinexp.graph.reachability import compute_reachable_fractions
from hinexp.graph.schema import Step
from hinexp.loader.assemble import assemble_network
from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.draft import ConfigDraft, RelationDraft
from hinexp.loader.config_inference.join_detection import build_join_options
from hinexp.loader.config_inference.protocol_checks import verify_protocol
from hinexp.loader.config_inference.rendering import format_inline_yaml, render_schema
from hinexp.loader.store import TableStore
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.data import SchemaSettings
from hinexp.support.errors import UserError

MIN_REACHABLE_FRACTION = 0.1
"""A relation is disconnected if the task reaches a smaller fraction of its links."""
MAX_DENSITY = 0.95
"""A relation that links a larger fraction of all pairs cannot distinguish its nodes."""
MAX_TASK_SIMILARITY = 0.95
"""A relation duplicates the task if the Jaccard similarity of their links is higher."""


def verify_relations(draft: ConfigDraft) -> Iterator[str]:
    """Load the YAML of `draft` as `hinexp run` does, and yield questions about its relations."""
    task_name = draft.task_name
    try:
        with prefix_config_errors("schema"):
            schema = SchemaSettings.model_validate(yaml.safe_load("\n".join(render_schema(draft))))
        loaded = assemble_network(schema, TableStore(draft.directory), task_name)
    except UserError as error:
        yield f"How should this be read? The draft does not load, so it is unverified: {error}"
        return
    yield from (f"Is this intended? {note}" for note in loaded.notes)

    network = loaded.network
    yield from _verify_task(draft, network)
    yield from verify_protocol(draft, network)
    reachable_fractions = compute_reachable_fractions(network, task_name)
    for name, relation in draft.side_relations.items():
        if reachable_fractions.get(name, 1) < MIN_REACHABLE_FRACTION:
            yield (
                f"What does {relation.table} link? The relation {name} is disconnected from the "
                "task, so no method can use it. If one of its columns holds the ids of a connected "
                f"type, set that type, as in `from: {draft.task.target}`. Otherwise delete it."
            )
        elif not schema.is_knowledge_graph(name) and (
            reason := _explain_redundancy(network, name, draft)
        ):
            yield (
                f"Is the relation {name} of {relation.table} needed? It carries no information: "
                f"{reason}. Correct its `columns`, or delete it."
            )


def _verify_task(draft: ConfigDraft, network: Network) -> Iterator[str]:
    """Yield questions if the task of `draft` needs a join, or is unlearnable in `network`."""
    task_name, task = draft.task_name, draft.task
    has_shared_target = network.get_degrees(Step(task_name, reverse=True)).max(initial=0) > 1
    for relation in draft.side_relations.values():
        if relation.source == relation.target:
            continue
        if task.source == relation.source and task.source not in vocabulary.USERS:
            if relation.target in vocabulary.USERS and task.target not in vocabulary.USERS:
                yield _describe_join(relation, task, relation.target, task.target)
        elif task.target == relation.source and not has_shared_target:
            yield _describe_join(task, relation, task.source, relation.target)
            return
    if not has_shared_target:
        yield (
            f"Is {task_name} the relation to predict? No {task.target} is linked to more than one "
            f"{task.source}, so every test link has a cold-start target. If not, correct its "
            "`columns`, or set `task: {relation: NAME}`."
        )


def _describe_join(
    first: RelationDraft, second: RelationDraft, query_type: str, target_type: str
) -> str:
    """Return a question whether `first` and `second` link `query_type` to `target_type`."""
    question = (
        f"Should the task link each {query_type} to a {target_type}, by way of the {second.source}?"
    )
    target = second.columns_by_role["to"]
    if not (first.table.has_header and second.table.has_header) or isinstance(target, list):
        return f"{question} If so, use `join`, which needs named id columns in both files."
    source, first_key = first.endpoints if first.source == query_type else first.endpoints[::-1]
    sides = [(second.table, second.endpoints[0]), (first.table, first_key)]
    (table, key), lookup = sides if first_key.is_unique else sides[::-1]
    options = {"from": query_type, "to": target_type, **table.source_options}
    if not first.table.has_same_source(second.table):
        options["join"] = build_join_options(key, *lookup)
    options["columns"] = {"from": source.key, "to": target.key}
    return f"{question} If so, make this the task's relation: `{format_inline_yaml(options)}`."


def _explain_redundancy(network: Network, name: str, draft: ConfigDraft) -> str | None:
    """Return why the relation `name` of `network` cannot help the task of `draft`, or None."""
    edge, links = network.schema.edges[name], network.relations[name].links
    if not links.nnz:
        return "it has no links"
    if links.nnz > MAX_DENSITY * np.prod(links.shape):
        return f"nearly every {edge.source} is linked to every {edge.target}"
    task_step = Step(draft.task_name)
    for step in (Step(name), Step(name, reverse=True)):
        source, target = network.schema.get_node_types(step)
        if (source, target) == network.schema.get_node_types(task_step):
            task_links = network.matrix(task_step)
            shared_count = task_links.multiply(network.matrix(step)).nnz
            if shared_count > MAX_TASK_SIMILARITY * (links.nnz + task_links.nnz - shared_count):
                return "it duplicates the links of the task"
        is_leaf_type = len(network.schema.steps(source)) == 1 and source != target
        if is_leaf_type and network.get_degrees(step).max() == 1:
            return f"no {source} is linked to more than one {target}"
    return None
