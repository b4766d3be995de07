"""Every private name of PyTorch's that the graphs need.

Only tracing imports this. If a release of PyTorch breaks it, the static page cannot train a
learner's own module, but it still draws, and still trains the built-in ones.

Tracing also relies on an operation's `overloadpacket`, `is_view`, `decompose` and
`has_kernel_for_dispatch_key`, and on the names of ATen's operations, some of which begin with `_`.
"""

from torch._decomp import decomposition_table
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

__all__ = ["StorageWeakRef", "TorchDispatchMode", "decomposition_table"]
