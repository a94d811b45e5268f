"""Runs a script of mmengine's in two gloo processes, as torchrun would on two cards. It knows nothing of geomops.

Usage: python two_processes.py SCRIPT [ARGUMENT]...
mmengine's own start-up insists on a card, and is skipped once there is a group.
"""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path


def work(rank, arguments):
    import torch.distributed

    os.environ.update(LOCAL_RANK=str(rank), GLOO_SOCKET_IFNAME="lo")
    torch.distributed.init_process_group("gloo", Path("group").resolve().as_uri(), rank=rank, world_size=2)
    sys.argv = [*arguments, "--launcher", "pytorch"]
    runpy.run_path(arguments[0], run_name="__main__")
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    workers = [multiprocessing.get_context("spawn").Process(target=work, args=(rank, sys.argv[1:])) for rank in (0, 1)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
