"""Borrowing a Ray cluster's CPUs for a search, also while the cluster is still scaling up."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rl_hw_opt.errors import RunError
from rl_hw_opt.hardware.job import Cluster, OnNote, Workers

FIRST_CPU_SECONDS = 900.0  # A cloud machine may take minutes to start and to install.
MORE_CPU_SECONDS = 60.0  # A cluster that has stopped growing for this long is taken as it is.


def ray_cluster(address: str | None, workers: int | None, on_note: OnNote) -> Cluster | None:
    """None, for no address, stands for this process's own threads."""

    @contextmanager
    def lend(shared: object) -> Iterator[Workers]:
        from rl_hw_opt.learning.training.session import connect, is_local

        is_ours = not ("ray" in sys.modules and sys.modules["ray"].is_initialized())
        with connect(address) if is_ours else nullcontext():
            from rl_hw_opt.workflows.ray_executor import RayExecutor, cluster_cpus, demanding

            cpus, wanted = cluster_cpus(), workers or 1
            if cpus < wanted and not (cpus and is_local(address)):
                on_note(f"The cluster has {cpus} CPUs. Waiting for it to scale up to {wanted}.")
                with demanding(wanted):
                    cpus = wait_for_cpus(cluster_cpus, wanted)
            if not cpus:
                raise RunError(
                    f"The Ray cluster at {address} has started no CPU to search on in "
                    f"{FIRST_CPU_SECONDS:g} s. 'ray status' says why."
                )
            if cpus < wanted:
                on_note(f"Searching on the cluster's {cpus} CPUs, in place of {wanted}.")
            yield Workers(RayExecutor(shared), min(workers or cpus, cpus))

    return None if address is None else lend


def wait_for_cpus(count: Callable[[], int], wanted: int) -> int:
    """The CPUs that there are once `wanted` have come, or once no more are coming."""
    cpus, changed = count(), time.monotonic()
    while cpus < wanted:
        if time.monotonic() - changed > (MORE_CPU_SECONDS if cpus else FIRST_CPU_SECONDS):
            break
        time.sleep(1)
        if (now := count()) > cpus:
            changed = time.monotonic()
        cpus = now
    return cpus
