import importlib
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from zeek_muster.errors import InputError

from .measure import Figure
from .revisions import baseline_commit

BENCHMARKS = (
    "cost",
    "cluster",
    "size",
    "manager",
    "restart",
    "writers",
    "web",
    "day",
    "flood",
    "stalls",
    "access_logs",
    "auth_logs",
    "rehearsal",
    "long_requests",
    "amplify",
    "incidents",
)


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        choices = ", ".join(BENCHMARKS)
        raise InputError(f"no benchmark {unknown.pop()}; choose from {choices}")
    if commit := baseline_commit():
        print(f"The baseline is {commit}.", flush=True)
    missed = 0
    for name in names or BENCHMARKS:
        with TemporaryDirectory(prefix="muster-bench-") as scratch:
            figure: Figure
            for figure in importlib.import_module(f".{name}", __package__).run(Path(scratch)):
                print(figure, flush=True)
                missed += figure.missed
    return 1 if missed else 0


try:
    sys.exit(main(sys.argv[1:]))
except InputError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
