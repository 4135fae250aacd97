"""PyTorch plug-ins: tensors in states and scores, and prints that stay out of the table."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hinexp
from hinexp.methods.plugin_output import redirect_prints
from hinexp.methods.tensors import pack_tensors, unpack_tensors
from hinexp.support.serialization import load_archive, serialize_archive
from tests import fake_torch
from tests.support import BOOKS, HINEXP, write_config

pytestmark = pytest.mark.usefixtures("books")


@pytest.fixture
def installed_fake_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", fake_torch)


def round_trip(state):
    return unpack_tensors(load_archive(io.BytesIO(serialize_archive(pack_tensors(state)))))


class TensorPopularity(hinexp.Method):
    """Ranks by popularity if early stopping restores the weights of the second step."""

    def learn(self, training, seed):
        weights = fake_torch.Tensor(np.zeros(1, np.float32), fake_torch.bfloat16, "cuda:0", True)

        def train():
            for weights.array[0] in (-1, 1, -1):
                yield {"net": {"layers": [weights]}, "count": fake_torch.tensor(3), "rate": 0.5}

        return self.stop_early(train(), training.holdout(seed))

    def scorer(self, state, training):
        (weights,) = state["net"]["layers"]
        assert (weights.dtype, weights.device) == (fake_torch.bfloat16, "cuda:0")
        assert (state["count"].dtype, state["count"].array.shape) == (fake_torch.int64, ())
        degrees = weights.array * training.links.sum(axis=0)
        return lambda queries: fake_torch.Tensor(
            np.tile(degrees, (len(queries), 1)), fake_torch.bfloat16, "cuda:0", True
        )


def test_run_converts_tensors_in_state_and_scores(installed_fake_torch):
    hinexp.check_method(TensorPopularity)
    results = hinexp.run(BOOKS | {"methods": {"T": TensorPopularity, "P": "popularity"}})
    assert results.table.loc["T"].tolist() == results.table.loc["P"].tolist()
    (fit,) = results.manifest["rows"]["T"]["runs"]
    assert set(fit["learned"]) == {"rate", "best_step", "validation_curve"}


@pytest.mark.parametrize("is_nested", [False, True])
def test_saved_model_restores_tensors(installed_fake_torch, is_nested):
    def fit(method):
        method = {"method": "mmr", "base": {"method": method}} if is_nested else method
        return hinexp.fit(BOOKS | {"methods": {"M": method}}, "M")

    fit(TensorPopularity).save("model")
    actual = hinexp.load_model("model", allow_plugin=True).recommend("amber-fox")
    assert actual.to_dict() == fit("popularity").recommend("amber-fox").to_dict()


def test_unpack_uses_cpu_when_device_is_absent(installed_fake_torch):
    devices = ["cuda:0", "cuda:1", "xla:0"]
    restored = round_trip({"tensors": [fake_torch.tensor([1]).to(name) for name in devices]})
    assert [tensor.device for tensor in restored["tensors"]] == ["cuda:0", "cpu", "cpu"]


def test_plugin_without_tensors_does_not_import_torch(monkeypatch):
    class Plain(hinexp.Method):
        def learn(self, training, seed):
            return {"net": {"degrees": training.links.sum(axis=0)}}

        def scorer(self, state, training):
            return lambda queries: np.tile(state["net"]["degrees"], (len(queries), 1))

    monkeypatch.setitem(sys.modules, "torch", None)  # makes every import of it fail
    assert hinexp.run(BOOKS | {"methods": {"P": Plain}}).table.loc["P", "auc"] > 0.5


@pytest.mark.filterwarnings("ignore:Sparse")
def test_torch_tensors_round_trip_exactly():
    torch = pytest.importorskip("torch")
    matrix = torch.randn(3, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    dtypes = (torch.bfloat16, torch.float16, torch.float64, torch.int8, torch.bool, torch.cfloat)
    tensors = [matrix.to(dtype) for dtype in dtypes]
    tensors += [2 * matrix.T, matrix.sum(), matrix[:0], torch.tensor(2**60 + 1)]
    tensors += [matrix.relu().to_sparse(), matrix.relu().to_sparse_csr()]
    for actual, expected in zip(round_trip({"all": tensors})["all"], tensors, strict=True):
        torch.testing.assert_close(actual, expected.detach(), rtol=0, atol=0)


def test_torch_state_dict_round_trip_loads_into_module():
    torch = pytest.importorskip("torch")
    trained, untrained = (
        torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.BatchNorm1d(3)) for _ in range(2)
    )
    trained(torch.randn(8, 4))
    untrained.load_state_dict(round_trip({"net": trained.state_dict()})["net"])
    torch.testing.assert_close(untrained.state_dict(), trained.state_dict(), rtol=0, atol=0)


PRINTING_SOURCE = """\
import ctypes, os
import numpy as np
import hinexp

def print_everywhere(stage):
    print(f"noise: python {stage}")
    os.write(1, f"noise: descriptor {stage}\\n".encode())
    ctypes.CDLL(None).puts(f"noise: c {stage}".encode())

print_everywhere("import")

class Printing(hinexp.Method):
    def learn(self, training, seed):
        print_everywhere("learn")
        return {}

    def scorer(self, state, training):
        print_everywhere("scorer")

        def score(queries):
            print_everywhere("score")
            return np.tile(training.links.sum(axis=0), (len(queries), 1))

        return score
"""
IN_PROCESS_SCRIPT = f"""\
import hinexp
from hinexp.methods.base import resolve_method_class
plugin = resolve_method_class("printing:Printing")
print("before")
print(hinexp.run({BOOKS!r} | {{"methods": {{"Printing": plugin}}}}))
"""


@pytest.mark.parametrize("is_in_process", [True, False])
def test_plugin_prints_go_to_stderr(is_in_process):
    Path("printing.py").write_text(PRINTING_SOURCE)
    Path("script.py").write_text(IN_PROCESS_SCRIPT)
    config = write_config(methods={"Printing": "printing:Printing"})
    command = [*HINEXP, "run", config, "--no-report"]
    if is_in_process:
        command = [sys.executable, "script.py"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Printing" in process.stdout and "noise" not in process.stdout
    assert process.stdout.startswith("before") == is_in_process
    for channel in ("python", "descriptor", "c"):
        for stage in ("import", "learn", "scorer", "score"):
            assert f"noise: {channel} {stage}" in process.stderr


def test_overlapping_redirections_restore_stdout_after_last_exit(capfd):
    first, second = redirect_prints(), redirect_prints()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    print("inside")
    second.__exit__(None, None, None)
    print("outside")
    assert capfd.readouterr() == ("outside\n", "inside\n")


def test_bare_state_dict_reaches_the_scorer_without_early_stopping_keys(installed_fake_torch):
    class BareState(hinexp.Method):
        def learn(self, training, seed):
            states = [{"layer.weight": fake_torch.tensor(1)}]
            return self.stop_early(states, training.holdout(seed))

        def scorer(self, state, training):
            assert list(state) == ["layer.weight"]  # as a strict `load_state_dict` requires
            return lambda queries: np.zeros((len(queries), training.links.shape[1]))

    (fit,) = hinexp.run(BOOKS | {"methods": {"B": BareState}}).manifest["rows"]["B"]["runs"]
    assert fit["learned"]["best_step"] == 1
