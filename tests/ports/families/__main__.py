"""Tries one model of every family of an installed package, and writes its section of docs/families.md.

scripts/count_families.sh makes the environment, and runs this for each package. Results are kept in build/families, so
that after one whole run, naming a family renews only its row.
"""

import argparse
import importlib
import json
import time
import traceback
import warnings

import geomops
import ports.offline.sitecustomize  # noqa: F401
from ports.families import page, trial
from support.builds import REPO

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("package", choices=trial.ADAPTERS)
parser.add_argument("families", nargs="*")
arguments = parser.parse_args()
package = arguments.package

warnings.simplefilter("ignore")
geomops.torch.register()
adapter = trial.adapter(package)
known = adapter.configurations(package)
if unknown := set(arguments.families) - set(known):
    parser.error(f"{package} has no {', '.join(sorted(unknown))}; its families are {', '.join(known)}")
names = dict.fromkeys([package, *adapter.BESIDE, "torch"])
versions = ", ".join(f"{name} {importlib.import_module(name).__version__.partition('+')[0]}" for name in names)
store = REPO / "build/families" / versions.replace(", ", "_").replace(" ", "-")
store.mkdir(parents=True, exist_ok=True)
results = {path.stem: json.loads(path.read_text()) for path in store.iterdir()}

for family in arguments.families or known:
    start = time.process_time()
    results[family] = result = trial.trial(package, known[family], on_error=traceback.print_exc)
    print(f"{family:22} {time.process_time() - start:5.1f} s  {result['predicts']}; {result['trains']}", flush=True)
    (store / f"{family}.json").write_text(json.dumps(result))

print(page.summary(results))
if set(results) == set(known):
    page.write(REPO / "docs/families.md", package, versions, results)
