"""The acl runtime of the simulator, which works on the calling thread and so has to be told about Ctrl-C."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterator
from ctypes import c_bool, c_int32, c_void_p
from typing import Any

from geomops._runtime import aclnn
from geomops._runtime.acl import Runtime

_StopCheck = ctypes.CFUNCTYPE(c_bool)


class SimulatedRuntime(Runtime):
    def long(self, name: str, *arguments: Any) -> Any:
        function = self._stoppable(name, *arguments)

        def call(*values: object) -> None:
            raised: list[BaseException] = []
            answers = _until_a_signal_handler_raises(raised)
            next(answers)
            # Other threads get no signals, and one that calls into Python while that exits is killed.
            on_main = threading.current_thread() is threading.main_thread()
            status = function(_StopCheck(answers.__next__) if on_main else _StopCheck(), *values)
            if raised:
                raise raised.pop()
            self._check(name, status)

        return call

    def abandon(self, stream: c_void_p) -> None:
        self._stoppable("aclrtSynchronizeStream", c_void_p)(_StopCheck(lambda: True), stream)

    def _stoppable(self, name: str, *arguments: Any) -> Any:
        return aclnn.bind(self._library, f"geomopsStoppable_{name}", c_int32, _StopCheck, *arguments)


def _until_a_signal_handler_raises(raised: list[BaseException]) -> Iterator[bool]:
    """Python runs pending handlers as soon as any of its code runs, and ctypes would discard what they raise.

    A function could be interrupted before it reached its `try`. A generator resumes inside it.
    """
    try:
        while True:
            yield False
    except GeneratorExit:
        return
    except BaseException as error:
        raised.append(error)
    yield True
