"""What try and explain share."""

from __future__ import annotations

import os
import sqlite3
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..cluster.zeek import Zeek
from ..config.rule_files import named_files
from ..config.site import installed_directory
from ..errors import InputError
from ..tuning.setup import Setup, site_setup
from ..tuning.timeline import Server, Timeline


def with_files(setup: Setup, rules: list[Path] | None, exemptions: list[Path] | None) -> Setup:
    return replace(
        setup,
        rules=named_files(rules) if rules else setup.rules,
        exemptions=named_files(exemptions) if exemptions else setup.exemptions,
    )


def setup_from(options: Namespace, zeek: Zeek) -> Setup:
    if options.site and not (options.site / "zeekctl.cfg").exists():
        raise InputError(f"{options.site}: holds no zeekctl.cfg; name the directory that does")
    directory = options.site or installed_directory(zeek.binary)
    has_site = not options.no_site and (directory / "zeekctl.cfg").exists()
    setup = site_setup(zeek, directory) if has_site else Setup()
    if options.local:
        setup = setup.with_only_local(options.local)
    # As zeekctl does it, for every Zeek that this process starts.
    os.environ["ZEEKPATH"] = ":".join([*map(str, setup.search_path), zeek.search_path])
    setup = replace(setup, scripts=(*setup.scripts, *options.load))
    return with_files(setup, options.rules, options.exemptions)


@contextmanager
def scratch_timeline(options: Namespace) -> Iterator[tuple[Path, Timeline]]:
    server = Server(tuple(options.server), options.port, options.host)
    with TemporaryDirectory() as scratch, closing(sqlite3.connect(f"{scratch}/times")) as database:
        try:
            database.executescript("pragma journal_mode = off; pragma synchronous = off")
            yield Path(scratch), Timeline(database, server)
        except sqlite3.OperationalError as error:
            message = f"{Path(scratch).parent}: {error}; set TMPDIR to a larger disk"
            raise InputError(message) from None
