"""A minimal substitute for PyTorch, with the restrictions that the conversion has to handle."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

bfloat16, float32, int64 = "torch.bfloat16", "torch.float32", "torch.int64"
cpu = SimpleNamespace(device_count=lambda: 1)
cuda = SimpleNamespace(device_count=lambda: 1)


@dataclass
class Tensor:
    array: np.ndarray
    dtype: str
    device: str = "cpu"
    requires_grad: bool = False
    layout = "torch.strided"

    def __array__(self, dtype=None, copy=None):
        return self.numpy()

    def __deepcopy__(self, memo):
        if self.requires_grad:
            raise RuntimeError("only graph leaves support deepcopy")
        return replace(self, array=self.array.copy())

    def numpy(self, force=False):
        if self.requires_grad or self.device != "cpu" or self.dtype == bfloat16:
            raise TypeError(f"cannot convert {self}")
        return self.array

    def detach(self):
        return replace(self, requires_grad=False)

    def to(self, target):
        return replace(self, **{"dtype" if target.startswith("torch.") else "device": target})

    def to_dense(self):
        return self

    def cpu(self):
        return self.to("cpu")

    def float(self):
        return self.to(float32)

    def is_floating_point(self):
        return self.dtype != int64

    def element_size(self):
        return 2 if self.dtype == bfloat16 else self.array.itemsize


def tensor(values):
    array = np.array(values)
    return Tensor(array, f"torch.{array.dtype}")
