"""`geomops run` as a launcher. tests/torch and tests/ports run jobs through it."""

import json
import os
import pty
import signal
import subprocess
import sys
import venv

import pytest

RUN = [sys.executable, "-m", "geomops", "run"]
WAIT = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [{number}])
print("ready", flush=True)
signal.sigwaitinfo([{number}])
sys.exit(8 if signal.sigtimedwait([{number}], 0.2) else 7)
"""


@pytest.fixture(params=[[], ["--report"]], ids=["plain", "report"])
def launcher(request, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")  # as users have it: with threads that could take a signal
    return [*RUN, *request.param]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def started(*command):
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n"
    return process


def test_arguments_stay_text(launcher, tmp_path):
    words = ["--report", "--", "-h", "", "a b", "$(touch made); *", "'\"\\", "\udcff", "--cuda"]
    script = "import json, sys; print(json.dumps([sys.argv[1:], input()]))"
    done = run(*launcher, "--", sys.executable, "-c", script, *words, input="typed\n", cwd=tmp_path)
    assert json.loads(done.stdout) == [words, "typed"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["sh", "-c", "exit 42"], 42),
        (["sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE),
        (["sh", "-c", "kill -INT $$"], -signal.SIGINT),
        (["sh", "-c", "kill -KILL $$"], -signal.SIGKILL),
        (["no such program"], 127),
        ([os.devnull], 126),
        ([], 2),
    ],
)
def test_the_exit_status_passes_through(launcher, command, status):
    # A test run that was started in the background ignores SIGINT, and would hand that down.
    done = run(*launcher, *command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert ("cannot run" in done.stderr) == (status > 125)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_arrives_once(launcher, number):
    with started(*launcher, sys.executable, "-c", WAIT.format(number=int(number))) as process:
        process.send_signal(number)
        assert process.wait(60) == 7


def test_control_c_arrives_once(launcher):
    keyboard, terminal = pty.openpty()
    attach = "import os, sys; os.setsid(); os.open(sys.argv[1], os.O_RDWR); os.execv(sys.argv[2], sys.argv[2:])"
    job = sys.executable, "-c", WAIT.format(number=int(signal.SIGINT))
    with started(sys.executable, "-c", attach, os.ttyname(terminal), *launcher, *job) as process:
        os.write(keyboard, b"\x03")
        assert process.wait(60) == 7
    os.close(keyboard)
    os.close(terminal)


def test_killing_the_launcher_leaves_no_command(launcher, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with started(*launcher, "sh", "-c", "echo ready; exec sleep 100") as process:
        process.kill()
        process.communicate(timeout=60)  # returns once nothing holds the pipe


def test_a_process_starts_as_it_would(tmp_path, monkeypatch):
    """With the user's own sitecustomize and path, and before NumPy has read its settings."""
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    (tmp_path / "torch.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    script = "import sys, sitecustomize as s; print(s.__file__, sys.path, {'numpy', 'torch'} & set(sys.modules))"
    plain, ours = run(sys.executable, "-c", script), run(*RUN, *RUN, sys.executable, "-c", script)
    assert (ours.stdout.splitlines()[-2:], ours.stderr) == (plain.stdout.splitlines(), "")
    assert ours.stdout.endswith("set()\n")


def test_an_environment_without_geomops(tmp_path):
    venv.create(tmp_path)
    done = run(*RUN, "--report", "--cuda-as-npu", tmp_path / "bin/python", "-c", "print(1)")
    assert (done.stdout, done.stderr) == ("1\n", "geomops: calls from 0 processes\nno function was replaced\n")


def test_cuda_as_npu_names_what_it_lacks(tmp_path):
    (tmp_path / "torch.py").touch()
    done = run(*RUN, "--cuda-as-npu", sys.executable, "-c", "import torch", cwd=tmp_path)
    assert done.stderr.endswith("needs torch_npu, which is not installed\n")


def test_the_report_adds_up_workers_however_they_end(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = """
import os
from geomops._jobs.tally import SERVED, count

count("f", SERVED)
for end in os._exit, lambda _: os.kill(os.getpid(), 9):
    if not os.fork():
        count("f", SERVED), count("f", "why"), count("f", SERVED)
        end(0)
    os.wait()
"""
    head, _, row = run(*RUN, "--report", sys.executable, "-c", script).stderr.splitlines()
    assert (head, row.split()) == ("geomops: calls from 3 processes", ["f", "5", "2", "why", "(2)"])
    assert not list(tmp_path.iterdir())
