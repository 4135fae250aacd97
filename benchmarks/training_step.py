"""One training step of LightGCN, against PyTorch's on the same two threads.

All three implementations get the same initial embeddings and batches, and their results must
agree. Sampling the batches is not timed.
"""

import importlib.util
import statistics
import time
import warnings
from itertools import islice

import numpy as np

from benchmarks.common import load_test_split, print_table
from hinexp.methods.embedding.epochs import TrainingRun, create_helper_threads
from hinexp.methods.embedding.objective import EmbeddingObjective
from hinexp.support.errors import MissingDataError
from hinexp.support.resources import get_cpu_count, thread_limit

# The hyperparameters of LightGCN's authors.
LAYERS, FACTORS, BATCH_SIZE, LEARNING_RATE, L2 = 3, 64, 2048, 1e-3, 1e-4
THREADS = min(2, get_cpu_count())
STEPS, WARM_UP_STEPS = 35, 5
TOLERANCE = 1e-3
"""The maximum difference of two results, as a fraction of the norm of the total update."""


def train_hinexp(training):
    """Return the inputs (graph, initial weights, batches), the seconds and the final weights."""
    with create_helper_threads(training.links.nnz) as helpers:
        rng = np.random.default_rng(0)
        run = TrainingRun(
            training,
            EmbeddingObjective(LAYERS, L2),
            FACTORS,
            LEARNING_RATE,
            BATCH_SIZE,
            rng,
            helpers,
        )
        initial_weights, batches = (
            run.model.get_weights(),
            list(islice(run.iterate_batches(), STEPS)),
        )
        seconds = measure_median_step(run.model.train_step, batches)
    return (run.graph, initial_weights, batches), seconds, run.model.get_weights()


def train_torch_published(graph, initial_weights, batches):
    """Train as the authors do: two tables, a COO matrix, `sparse.mm` and the default Adam."""
    import torch

    entries = graph.adjacency.tocoo()
    adjacency = torch.sparse_coo_tensor(
        np.array(entries.coords, np.int64), entries.data.astype(np.float32), entries.shape
    ).coalesce()
    query_count = len(graph.query_rows)
    tables = [
        torch.tensor(part, requires_grad=True) for part in np.split(initial_weights, [query_count])
    ]
    optimizer = torch.optim.Adam(tables, lr=LEARNING_RATE)

    def train_step(batch):
        queries, positives, negatives = batch
        ends = [(0, queries), (1, positives - query_count), (1, negatives - query_count)]
        layers = [torch.cat(tables)]
        for _ in range(LAYERS):
            layers.append(torch.sparse.mm(adjacency, layers[-1]))
        final = torch.stack(layers, dim=1).mean(dim=1).split([len(table) for table in tables])
        loss = compute_bpr_loss(
            [final[side][rows] for side, rows in ends], [tables[side][rows] for side, rows in ends]
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return measure_median_step(train_step, convert_to_tensors(batches)), torch.cat(
        tables
    ).detach().numpy()


def train_torch_tuned(graph, initial_weights, batches):
    """Train with an optimized PyTorch implementation.

    It uses one table, a CSR matrix with 32-bit indices, Horner's rule in fused products, the same
    products for the backward pass, gradients of the batch's rows only, and the fused Adam.
    """
    import torch

    matrix = graph.adjacency
    adjacency = torch.sparse_csr_tensor(
        torch.tensor(matrix.indptr, dtype=torch.int32),
        torch.tensor(matrix.indices, dtype=torch.int32),
        torch.tensor(matrix.data, dtype=torch.float32),
        matrix.shape,
    )
    table = torch.tensor(initial_weights)
    optimizer = torch.optim.Adam([table], lr=LEARNING_RATE, fused=True)
    output_gradient, *scratch = (torch.empty_like(table) for _ in range(3))

    def sum_layers(block):
        total = block
        for layer in range(LAYERS):
            total = torch.addmm(block, adjacency, total, out=scratch[layer % 2])
        return total

    def train_step(batch):
        rows = torch.cat(batch)
        sums = sum_layers(table).index_select(0, rows).requires_grad_()
        weights = table.index_select(0, rows).requires_grad_()
        compute_bpr_loss((sums / (LAYERS + 1)).chunk(3), weights.chunk(3)).backward()
        gradient = sum_layers(output_gradient.zero_().index_add_(0, rows, sums.grad))
        table.grad = gradient.index_add_(0, rows, weights.grad)
        optimizer.step()

    return measure_median_step(train_step, convert_to_tensors(batches)), table.numpy()


def compute_bpr_loss(final, weights):
    """Return the BPR loss. `final` and `weights` hold query, positive and negative rows."""
    from torch.nn.functional import softplus

    queries, positives, negatives = final
    ranking = softplus((queries * negatives).sum(1) - (queries * positives).sum(1)).mean()
    return ranking + L2 / 2 * sum(rows.pow(2).sum() for rows in weights) / len(queries)


def convert_to_tensors(batches):
    import torch

    return [[torch.tensor(rows.astype(np.int64)) for rows in batch] for batch in batches]


def measure_median_step(train_step, batches):
    seconds = []
    for batch in batches:
        start_time = time.perf_counter()
        train_step(batch)
        seconds.append(time.perf_counter() - start_time)
    return statistics.median(seconds[WARM_UP_STEPS:])


def compare_implementations(name):
    inputs, seconds, result = train_hinexp(load_test_split(name).training)
    update_norm = np.linalg.norm(result - inputs[1])
    row, differences = [name, 1000 * seconds], []
    for train_baseline in (train_torch_published, train_torch_tuned):
        baseline_seconds, baseline_result = train_baseline(*inputs)
        row += [1000 * baseline_seconds, baseline_seconds / seconds]
        differences.append(np.linalg.norm(baseline_result - result) / update_norm)
    if max(differences) > TOLERANCE:
        raise AssertionError(f"On {name} the embeddings differ from PyTorch's by {differences}.")
    return [*row, max(differences)]


def main():
    if not importlib.util.find_spec("torch"):
        print("Skipped: PyTorch is not installed.")
        return
    import torch

    warnings.filterwarnings("ignore", "Sparse")  # PyTorch's notices about its sparse tensors
    torch.set_num_threads(THREADS)
    limit = thread_limit.set(THREADS)
    rows = []
    for name in ("ihgcl_amazon", "ihgcl_lastfm"):
        try:
            rows.append(compare_implementations(name))
        except MissingDataError:
            print(f"{name} is skipped: its data is missing.")
    thread_limit.reset(limit)
    if rows:
        print(
            f"The median of {STEPS - WARM_UP_STEPS} steps, with {LAYERS} layers, "
            f"{FACTORS} factors and batches of {BATCH_SIZE}. Threads: {THREADS}. "
            f"PyTorch {torch.__version__}.\n"
        )
        header = ["Data", "hinexp, ms", "PyTorch as published, ms", "Ratio"]
        print_table(rows, [*header, "PyTorch tuned, ms", "Ratio", "Results differ by"])
