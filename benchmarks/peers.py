"""hinexp against other libraries on the same input. A comparison fails if the results differ."""

import compileall
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import block_array, csr_array, csr_matrix

from benchmarks.common import (
    HINEXP,
    load_test_split,
    measure_time,
    print_table,
    run_process,
    score_all,
)
from benchmarks.per_parameter import compare_gradients
from hinexp.config.loading import load_config
from hinexp.evaluator.metrics.base import parse_metric
from hinexp.evaluator.ranking import rank_queries
from hinexp.experiment.data import ExperimentData
from hinexp.loader.store import get_data_directory
from hinexp.methods.div_heterec import DivHeteRec
from hinexp.methods.ppr import Ppr
from hinexp.results.results import Results
from hinexp.support.errors import MissingDataError

ALPHA, TOLERANCE, PEER_QUERIES = 0.8, 1e-4, 16
ROUNDS = 5
BENCHMARK_DIRECTORY = Path(__file__).parent


def compute_l1_error(actual, expected):
    """Return the maximum relative L1 error over the rows of `actual`."""
    return np.max(np.abs(actual - expected).sum(axis=1) / expected.sum(axis=1))


def build_adjacency(training):
    """Return the untyped adjacency matrix, with the queries first, and the targets' slice."""
    network = training.network
    types = sorted(network.nodes, key=lambda name: name != training.query_type)
    blocks = [
        [
            csr_array((network.count_nodes(row_type), network.count_nodes(column_type)))
            for column_type in types
        ]
        for row_type in types
    ]
    for step in network.schema.steps():
        source, target = map(types.index, network.schema.get_node_types(step))
        blocks[source][target] += network.matrix(step)
    target_start = sum(map(network.count_nodes, types[: types.index(training.target_type)]))
    return csr_matrix(block_array(blocks)), slice(
        target_start, target_start + network.count_nodes(training.target_type)
    )


def measure_igraph(training, queries):
    import igraph

    adjacency, targets = build_adjacency(training)
    rows, columns = adjacency.nonzero()
    graph = igraph.Graph(adjacency.shape[0], np.column_stack([rows, columns])[rows < columns])
    solve = partial(graph.personalized_pagerank, damping=ALPHA)
    seconds, scores = measure_time(
        lambda: [solve(reset_vertices=int(q))[targets] for q in queries], 2
    )
    return seconds / len(queries), np.array(scores)


def measure_sknetwork(training, queries, exact):
    """Return the seconds per query, with the fewest iterations that reach `TOLERANCE`."""
    from sknetwork.ranking import PageRank

    adjacency, targets = build_adjacency(training)

    def solve(iterations):
        ranker = PageRank(ALPHA, solver="piteration", n_iter=iterations, tol=0)
        return np.array([ranker.fit_predict(adjacency, {int(q): 1})[targets] for q in queries])

    iteration_count = next(
        n for n in range(20, 200, 4) if compute_l1_error(solve(n), exact) <= TOLERANCE
    )
    return measure_time(partial(solve, iteration_count), 2)[0] / len(queries)


def measure_hinexp(method, test, state):
    """Return the seconds per query, including the scorer's setup, and the first scores."""
    target_count = test.links.shape[1]
    seconds, scores = measure_time(
        lambda: score_all(method.scorer(state, test.training), test.queries, target_count)
    )
    return seconds / len(test.queries), scores[:PEER_QUERIES]


def compare_pagerank(name, title):
    test = load_test_split(name)
    queries = test.queries[:PEER_QUERIES]
    igraph_seconds, exact = measure_igraph(test.training, queries)
    times = {
        "igraph": igraph_seconds,
        "scikit-network": measure_sknetwork(test.training, queries, exact),
    }
    hinexp_seconds, scores = measure_hinexp(Ppr(alpha=ALPHA), test, {})
    error, peer = compute_l1_error(scores, exact), min(times, key=times.get)
    assert error <= TOLERANCE, error
    yield f"`ppr`, {title}, per query", peer, times[peer], hinexp_seconds, f"L1 {error:.0e}"
    if name == "meetup_ca":
        state = DivHeteRec().learn(test.training, 0)
        hinexp_seconds, scores = measure_hinexp(DivHeteRec(), test, state)
        reference_scores = DivHeteRec(tolerance=1e-6).scorer(state, test.training)(queries)
        error = compute_l1_error(scores, reference_scores)
        assert error <= 2 * TOLERANCE, error
        agreement = f"L1 {error:.0e} from a tighter solve"
        yield (
            f"`div_heterec`, {title}, per query",
            "igraph's PageRank",
            igraph_seconds,
            hinexp_seconds,
            agreement,
        )


def compare_evaluators():
    from cornac.data import Dataset
    from cornac.eval_methods.base_method import ranking_eval
    from cornac.metrics import AUC, NDCG, Precision, Recall
    from cornac.models import Recommender

    test = load_test_split("hetrec_items_implicit")
    training, shape = test.training, test.links.shape
    scores = np.random.default_rng(0).random(shape) * (1 + training.links.sum(axis=0))

    class PrecomputedScores(Recommender):
        def score(self, user_idx, item_idx=None):
            return scores[user_idx]

    def build_dataset(links):
        maps = ({index: index for index in range(size)} for size in shape)
        return Dataset(*shape, *maps, (*links.nonzero(), links.data))

    training_set, test_set = build_dataset(training.links), build_dataset(test.links)
    model = PrecomputedScores("given").fit(training_set)
    metrics = [AUC(), Precision(10), Recall(10), NDCG(10)]
    peer_seconds, (expected, _) = measure_time(
        lambda: ranking_eval(model, metrics, training_set, test_set), 1
    )

    def evaluate():
        rankings = rank_queries(scores.__getitem__, training.candidates, test.links, test.queries)
        names, data = ("auc", "precision@10", "recall@10", "ndcg@10"), test.get_evaluation_data()
        return [parse_metric(name).measure(rankings, data).mean for name in names]

    hinexp_seconds, actual = measure_time(evaluate)
    error = np.abs(np.subtract(actual, expected)).max()
    assert error < 1e-6, (actual, expected)
    yield (
        "Metrics from given scores, HetRec",
        "Cornac",
        peer_seconds,
        hinexp_seconds,
        f"within {error:.0e}",
    )


def measure_interleaved(commands):
    """Return each command's minimum time and its output. Interleaving evens out the noise."""
    seconds, outputs = dict.fromkeys(commands, float("inf")), {}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            elapsed, outputs[name] = measure_time(partial(run_process, *command), 1)
            seconds[name] = min(seconds[name], elapsed)
    return seconds, outputs


def compare_processes(notes):
    """Yield the comparison of whole processes, and append the report's cost to `notes`."""
    data = ExperimentData(load_config(BENCHMARK_DIRECTORY / "movielens.yaml"))
    ratings_path = get_data_directory(data.config.experiment.dataset, None) / next(
        iter(data.inputs)
    )
    # Installing a package compiles its modules, so Cornac's are. A checkout's may not be.
    compileall.compile_dir(BENCHMARK_DIRECTORY.parent / "hinexp", quiet=1)
    with tempfile.TemporaryDirectory() as output_directory:
        run = [
            *HINEXP,
            "run",
            BENCHMARK_DIRECTORY / "movielens.yaml",
            "--fresh",
            "--out",
            output_directory,
        ]
        commands = {
            "Cornac": [
                sys.executable,
                BENCHMARK_DIRECTORY / "cornac_experiment.py",
                ratings_path,
                output_directory,
            ],
            "without report": [*run, "--no-report"],
            "with report": run,
        }
        seconds, outputs = measure_interleaved(commands)
        actual = Results.load(Path(output_directory) / "movielens").table.loc[
            "Popularity", "ndcg@10"
        ]
    # Each draws its own split, and only Popularity is the same model in both.
    error = abs(actual - float(outputs["Cornac"].split()[-1]))
    assert error < 0.02, error
    agreement = f"Popularity's nDCG within {error:.3f}"
    # Cornac draws no figures, so the report is timed separately and excluded from the ratio.
    hinexp_seconds = seconds["without report"]
    report_time = format_milliseconds(seconds["with report"] - hinexp_seconds)
    notes.append(f"The figures and the HTML report add {report_time} ms to the whole process.")
    yield (
        "Whole process, MovieLens-100k, no report",
        "Cornac",
        seconds["Cornac"],
        hinexp_seconds,
        agreement,
    )


def format_milliseconds(seconds):
    return f"{1e3 * seconds:.2f}" if seconds < 0.01 else f"{1e3 * seconds:,.0f}"


def main():
    rows, notes = [], []
    for compare in (
        partial(compare_pagerank, "hetrec_items_implicit", "HetRec users"),
        partial(compare_pagerank, "meetup_ca", "California groups"),
        compare_gradients,
        compare_evaluators,
        partial(compare_processes, notes),
    ):
        try:
            for title, peer, peer_seconds, hinexp_seconds, agreement in compare():
                times = [format_milliseconds(peer_seconds), format_milliseconds(hinexp_seconds)]
                rows.append(
                    [title, peer, *times, f"{peer_seconds / hinexp_seconds:.1f}×", agreement]
                )
        except MissingDataError as error:
            print(f"Skipped: {error}", file=sys.stderr)
    print_table(rows, ["Work", "Peer", "Peer (ms)", "hinexp (ms)", "Ratio", "Agreement"])
    for note in notes:
        print(f"\n{note}")
