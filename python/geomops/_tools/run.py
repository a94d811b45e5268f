"""`geomops run`: starts a command so that each of its Python processes calls `register()`."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import signal
import tempfile
from pathlib import Path
from typing import NoReturn

from geomops._jobs import hooks, tally

_STARTUP = Path(tally.__file__).with_name("startup")
_PR_SET_PDEATHSIG, _SI_KERNEL = 1, 0x80
_JOB_CONTROL = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCONT}
_FROM_TERMINALS = {signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH}


def run(command: list[str], report: bool, cuda_as_npu: bool) -> int:
    """Without a report this process becomes the command. With one it stays, to add up the counts at the end."""
    environment = dict(os.environ)
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    if cuda_as_npu:
        environment[hooks.CUDA_AS_NPU_VARIABLE] = "1"
    if not report:
        _become(command, environment)
    with tempfile.TemporaryDirectory(prefix="geomops-") as folder:
        status = _supervise(command, {**environment, tally.FOLDER_VARIABLE: folder})
        calls, callers = tally.gather(Path(folder))
    _say(f"calls from {callers} process{'' if callers == 1 else 'es'}\n{calls}")
    if status < 0:
        _die_of(-status)
    return status


def _become(command: list[str], environment: dict[str, str]) -> NoReturn:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, which the command would inherit
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        _say(f"cannot run {command[0]!r}: {error.strerror}")
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)  # as a shell does


def _supervise(command: list[str], environment: dict[str, str]) -> int:
    """Passes signals on until the command ends. Returns its exit status, or minus the signal that ended it."""
    watched = signal.valid_signals() - _JOB_CONTROL
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    child = os.fork()  # this also ends the BLAS's threads, which would take signals that are blocked here
    if child == 0:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # the one signal that cannot be passed on
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _become(command, environment)
    while True:
        received = signal.sigwaitinfo(watched)
        if received.si_signo == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        elif received.si_signo not in _FROM_TERMINALS or received.si_code != _SI_KERNEL:  # or the command has it too
            os.kill(child, received.si_signo)


def _die_of(number: int) -> NoReturn:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core would overwrite the command's
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process is immune


def _say(text: str) -> None:
    """A closed standard error must not change the exit status."""
    with contextlib.suppress(OSError):
        os.write(2, f"geomops: {text}\n".encode(errors="backslashreplace"))
