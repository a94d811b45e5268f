"""Keeps a process off the network. With this folder on PYTHONPATH, it does so for all that a job starts.

Configurations name pretrained weights, and ultralytics has telemetry, updates and fonts to fetch.
"""

import re
import sys

NETWORK_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"}
FETCHERS = re.compile(r"\b(curl|wget|pip3?|uv)\b")
REFUSAL = "these tests may not use the network"
attempts = []


def refuse_the_network(event, arguments):
    """Sees imports and other threads too, and remembers what a package catches."""
    if event == "socket.connect" and arguments[0].family.name == "AF_UNIX":  # a DataLoader's worker hands over a batch
        return
    if event in NETWORK_EVENTS or (event == "subprocess.Popen" and FETCHERS.search(str(arguments[1]))):
        attempts.append((event, arguments[:2]))
        print(REFUSAL, file=sys.stderr)
        raise PermissionError(f"{REFUSAL}: {attempts[-1]}")


sys.addaudithook(refuse_the_network)
