"""The throughput of a random-walk sweep, against one core's memory and arithmetic limits."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from benchmarks.common import load_test_split, measure_time, print_table
from hinexp.methods.shared.node_indexing import NodeIndexing, build_pooled_hops
from hinexp.support.errors import MissingDataError
from hinexp.walks import kernels
from hinexp.walks.graph import SparseProduct, allocate_block
from hinexp.walks.lanes import LANE_COUNT


def main():
    rows = []

    def add_row(title, seconds, link_count):
        # A link loads one row of the block, an index and a weight.
        rows.append(
            [
                title,
                1e9 * seconds / link_count,
                link_count * (4 * LANE_COUNT + 8) / seconds / 1e9,
                link_count * 2 * LANE_COUNT / seconds / 1e9,
            ]
        )

    for name in ("meetup_ca", "hetrec_items_implicit"):
        try:
            training = load_test_split(name).training
        except MissingDataError:
            continue
        graph = NodeIndexing(training, build_pooled_hops(training.network)).graph
        operator = graph.build_operator(np.full(len(graph.transitions), 0.8))
        visits = graph.allocate_block()
        visits[:] = 1
        type_bounds = np.column_stack([graph.bounds[:-1], graph.bounds[1:]])
        step, change = np.ones((2, 1, LANE_COUNT), np.float32)
        arguments = (
            operator,
            type_bounds,
            graph.build_indicator(0, np.arange(LANE_COUNT)),
            visits,
            step,
            change,
        )
        seconds, _ = measure_time(partial(kernels.run_linear_sweep, *arguments), 20)
        add_row(
            f"A sweep on {name}, block of {visits.nbytes / 2**20:.0f} MB",
            seconds,
            len(operator.columns),
        )
    for megabytes in (0.03, 8, 512):
        row_count, link_count = int(megabytes * 2**20) // (4 * LANE_COUNT), 2**21
        columns = np.random.default_rng(0).integers(row_count, size=link_count)
        product = SparseProduct(
            csr_array((np.ones(link_count), columns, np.arange(0, link_count + 1, 512))), np.float32
        )
        block = allocate_block(row_count, np.float32)
        block[:] = 1
        add_row(
            f"Bare sparse product, block of {megabytes} MB",
            measure_time(partial(product, block), 5)[0],
            link_count,
        )
    print_table(rows, ["One core", "ns per link", "GB/s", "GFLOP/s"])
    with threadpool_limits(1):
        matrix, vector = np.ones((2000, 2000), np.float32), np.ones(2**27, np.float32)
        flops, bytes_per_second = (
            2 * 2000**3 / measure_time(lambda: matrix @ matrix)[0],
            vector.nbytes / measure_time(vector.max)[0],
        )
    print(
        f"\nOne core: dense float32 product {flops / 1e9:.0f} GFLOP/s, "
        f"sequential read {bytes_per_second / 1e9:.0f} GB/s."
    )
