"""zeek-muster amplify"""

from __future__ import annotations

import gc
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from ..cluster.reference import ReferencePass
from ..cluster.zeek import find_zeek
from ..config.installation import zeek_binary
from .values import site_from


def main(options: Namespace) -> int:
    site = site_from(options)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="zeek-muster-")))
        reference = None
        if zeek_binary():
            reference = stack.enter_context(
                ReferencePass(find_zeek(), site, (), scratch, slim=True)
            )
        # Only now, so that Zeek and numpy load at the same time.
        gc.disable()
        from .copying import write_copies

        # What is loaded stays to the end, so the collector need not walk it, now or at exit.
        gc.freeze()
        gc.enable()

        write_copies(options, site, reference, scratch)
    return 0
