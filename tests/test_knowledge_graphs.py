"""Knowledge graphs: the relations that triples yield, their names, and their CLI output."""

import re
from itertools import islice, product
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import hinexp
from hinexp.graph.reachability import compute_reachable_fractions
from hinexp.graph.schema import Edge, Schema, Step
from hinexp.support.errors import UserError
from tests.support import ROOT, get_cli_error, get_links, load_experiment, run_cli, write_config

PAGE = (ROOT / "docs" / "knowledge-graphs.md").read_text("utf-8")
RECBOLE, KGAT = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.S))
PLAYS = [(user, (user + 3 * step) % 10) for user in range(8) for step in range(6)]
TRIPLES = [
    *((f"m{item}", "genre", f"g{item % 3}") for item in range(10)),
    *((f"l{item % 2}", "released", f"m{item}") for item in range(10)),
    ("m0", "genre", "m1"),
    ("g0", "within", "g1"),
    ("m99", "genre", "g0"),
    ("g2", "alias", "g2"),
]


def write_table(name, rows, header=(), separator="\t"):
    lines = [[f"{column}:token" for column in header], *rows] if header else rows
    Path(name).write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))


@pytest.fixture
def music():
    write_table("music.inter", PLAYS, ["user_id", "item_id"])
    write_table("music.kg", TRIPLES, ["head_id", "relation_id", "tail_id"])
    write_table("music.link", [(n, f"m{n}") for n in [*range(10), 99]], ["item_id", "entity_id"])
    return write_config("music", RECBOLE)


def load_graph(triples, items="abc", mapping=None, filters=None, **keys):
    includes = {"type": "item"}
    if mapping:
        includes |= {"data": pd.DataFrame(mapping), "columns": {"from": 1, "to": 2}}
    played = pd.DataFrame({"user": "u", "item": list(items)})
    columns = {"from": 1, "type": 2, "to": 3}
    kg = {"from": "entity", "to": "entity", "data": pd.DataFrame(triples), "columns": columns}
    relations = {"played": {"from": "user", "to": "item", "data": played}, "kg": kg | keys}
    return hinexp.build_network(relations, {"entity": {"includes": includes}}, filters).network


def list_triples(network):
    return {
        ((edge.source, head), edge.type, (edge.target, tail))
        for name, edge in network.schema.edges.items()
        if edge.graph
        for head, tail in get_links(network, name)
    }


entities = st.sampled_from("vwxyz")


@given(
    st.lists(st.tuples(entities, st.sampled_from("rst"), entities)),
    st.lists(st.tuples(st.sampled_from("abcq"), entities)),
    st.booleans(),
)
def test_graph_links_match_reference_implementation(triples, mapping, directed):
    triples, mapping = [("v", "r", "w"), *triples], [("a", "v"), *mapping]

    def get_entity_nodes(entity):
        items = [("item", item) for item, same in mapping if same == entity and item != "q"]
        return items or [("entity", entity)]

    expected = {
        (start, link_type, stop)
        for head, link_type, tail in triples
        for start, stop in product(get_entity_nodes(head), get_entity_nodes(tail))
        if head != tail and start != stop
    }
    if not directed:  # links within a type are symmetric, and the others start at the item
        expected |= {triple[::-1] for triple in expected}
        expected = {(a, t, b) for a, t, b in expected if (a[0], b[0]) != ("entity", "item")}
    network = load_graph(triples, mapping=mapping, directed=directed)
    assert list_triples(network) == expected
    assert list(network.nodes["item"].ids) == ["a", "b", "c"]

    schema = network.schema
    for folded in schema.get_folded_steps():
        parts = sum(network.matrix(step).toarray() for step in schema.unfold_step(folded))
        assert (network.matrix(folded).toarray() == parts).all()
        assert (network.matrix(schema.back(folded)).toarray() == parts.T).all()
    for path in islice(schema.iterate_paths("user", "item", 3), 12):
        assert schema.parse_meta_path(list(map(str, path)), "user", "item") == path


def test_entities_match_items_by_id_without_mapping():
    network = load_graph(
        [("a", "by", "x"), ("x", "wrote", "b"), ("a", "by", "b"), ("d", "by", "x")]
    )
    assert list(network.nodes["entity"].ids) == ["d", "x"]
    assert set(network.relations) == {"played", "kg.by@IE", "kg.by@II", "kg.by@EE", "kg.wrote"}
    for written, expected in {
        "played kg.by ~kg.by": "played kg.by@IE ~kg.by@IE",
        "played kg.by": "played kg.by@II",
        "played kg.by kg.by kg.wrote": "played kg.by@IE kg.by@EE kg.wrote",
        "played ~kg.wrote@EI kg.wrote": "played ~kg.wrote kg.wrote",
    }.items():
        path = network.schema.parse_meta_path(written.split(), "user", "item")
        assert " ".join(map(str, path)) == expected
    assert network.schema.format_meta_path(
        network.schema.parse_meta_path(["played", "kg", "~kg"], "user", "item")
    ) == ("UIEI")
    assert set(network.drop_relations(["kg.by"]).relations) == {"played", "kg.wrote"}
    assert set(network.drop_relations(["kg"]).relations) == {"played"}


def test_k_core_filter_sums_degrees_over_link_types():
    triples = [("a", "r", "x"), ("b", "s", "x"), ("c", "r", "y")]
    network = load_graph(triples, filters={"passes": [{"entity": {"kg": 2}}]})
    assert list(network.nodes["entity"].ids) == ["x"]


@pytest.mark.parametrize(
    ("triples", "items", "message"),
    [
        ([("x", "r", "y")], "abc", "no entity is one of the item nodes"),
        ([("A", "r", "y"), ("b", "r", "y")], "abc", "differ only in letter case"),
        ([("a", n, "x") for n in range(2001)], "abc", "2,001 different values"),
    ],
)
def test_invalid_graph_declaration_is_rejected(triples, items, message):
    with pytest.raises(UserError, match=message):
        load_graph(triples, items)


def test_meta_paths_are_lazy_and_independent_of_type_count():
    edges = {f"kg.{n}": Edge("item", "entity", graph="kg", type=str(n)) for n in range(500)}
    letters = {"user": "U", "item": "I", "entity": "E"}
    schema = Schema(letters, {"played": Edge("user", "item"), **edges})
    assert list(map(schema.format_meta_path, schema.iterate_paths("user", "item", 3))) == [
        "UI",
        "UIUI",
        "UIEI",
    ]
    assert len(schema.unfold_step(schema.fold_step(Step("kg.7")))) == 500
    baseline = Schema(letters, {name: Edge("item", "entity") for name in edges})
    assert len(list(islice(baseline.iterate_paths("item", "item", 40), 5))) == 5


def test_documented_recbole_config_runs(music):
    table = hinexp.run(RECBOLE).table
    assert list(table.index) == list(RECBOLE["methods"])
    alone = yaml.safe_load(yaml.safe_dump(RECBOLE))
    del alone["schema"]["relations"]["kg"], alone["schema"]["nodes"]["entity"]
    baseline = hinexp.run(alone | {"methods": {"PageRank": "ppr"}}).table
    assert list(table.loc["Without the graph"]) == pytest.approx(list(baseline.loc["PageRank"]))


def test_documented_kgat_config_runs():
    write_table("train.txt", [(0, 0, 3), (1, 1, 3)], separator=" ")
    write_table("test.txt", [(0, 2), (1, 4)], separator=" ")
    triples = [(0, 0, 10), (2, 0, 10), (1, 0, 11), (4, 0, 11), (0, 1, 12), (4, 1, 12)]
    write_table("kg_final.txt", triples, separator=" ")
    assert hinexp.run(KGAT | {"metrics": ["recall@1"]}).table.iloc[0, 0] == 1


def test_walk_methods_run_on_knowledge_graph(music):
    walks = ["pathrank", "heters", "hetelearn", "uni_heterec", "learn_heterec", "div_heterec"]
    table = hinexp.run(RECBOLE | {"methods": dict(zip(walks, walks, strict=True))}).table
    assert list(table.index) == walks
    assert table.notna().all(axis=None)


@pytest.mark.parametrize(
    "row",
    [
        {"method": "ppr", "without": "kg.genres"},
        {"method": "path", "path": ["played", "kg.genres"]},
    ],
)
def test_unknown_link_type_error_suggests_closest_name(music, row):
    assert "Did you mean 'kg.genre'?" in get_cli_error(
        "run", write_config(base=RECBOLE, methods={"A": row})
    )


def test_check_summarises_graph_and_counts_dropped_rows(music):
    output = re.sub(" +", " ", run_cli("check", music).stdout)
    assert re.search(r"\nkg [IE→, ]+ 24 ", output)
    assert "Types of kg (4)" in output
    assert "entity mapping whose item is in no other file 1" in output
    assert "kg linking a node to itself 1" in output
    assert "candidate targets 10" in output
    assert "cut off" not in output


def test_check_reports_disconnected_relation(music):
    config = yaml.safe_load(yaml.safe_dump(RECBOLE)) | {"methods": {"A": "ppr"}}
    config["schema"]["nodes"]["entity"] = "E"
    assert "kg is disconnected from the task" in run_cli("check", write_config(base=config)).stdout


def test_reachable_link_fraction_is_computed_from_task():
    network = load_graph([("a", "r", "x"), ("x", "s", "y"), ("v", "r", "w"), ("w", "r", "z")])
    assert compute_reachable_fractions(network, "played") == {"played": 1, "kg": 0.5}


@pytest.mark.parametrize(
    ("label", "link_types"),
    [
        ("PageRank", {"genre", "released"}),
        ("Any shared entity", {"genre", "released"}),
        ("Without genres", {"released"}),
    ],
)
def test_saved_model_explanation_names_link_types(music, label, link_types):
    hinexp.fit(RECBOLE, label).save("music.model")
    reasons = " ".join(hinexp.load_model("music.model").recommend(explain=True)["why"])
    assert set(re.findall(r"[–←](genre|released)[→–]", reasons)) == link_types
    assert re.search(r"%: \d → \d ←released– l\d –released→ \d", reasons)


def test_entity_ids_differing_in_case_do_not_affect_items():
    write_table("train.txt", [(0, 0, 3), (1, 1, 3)], separator=" ")
    write_table("test.txt", [(0, 2), (1, 4)], separator=" ")
    write_table("kg_final.txt", [(0, 0, "x"), (2, 0, "X")], separator=" ")
    loaded = load_experiment(KGAT, "schema.nodes.entity.ids=exact").loaded
    assert list(loaded.network.nodes["entity"].ids) == ["X", "x"]
