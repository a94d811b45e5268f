"""`geomops run` puts this folder first on PYTHONPATH, so every Python that the command starts imports this file.

That may be any version, in any environment. Each gets the hooks of its own geomops, if it has one.
"""

import importlib.util
import os
import sys

folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
this = sys.modules.pop("sitecustomize")  # kept alive until it has run
try:
    # The one that this file hides. If there is none, `site` expects this very error.
    importlib.import_module("sitecustomize")
finally:
    name = "geomops._jobs.hooks"
    package = importlib.util.find_spec("geomops")
    if package and package.origin and importlib.util.find_spec("wrapt") and name not in sys.modules:
        path = os.path.join(os.path.dirname(package.origin), "_jobs", "hooks.py")
        spec = importlib.util.spec_from_file_location(name, path)
        if spec and spec.loader and os.path.exists(path):
            sys.modules[name] = hooks = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(hooks)
            hooks.start()
