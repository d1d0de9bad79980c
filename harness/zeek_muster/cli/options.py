"""Turns the flags that commands share into values."""

from __future__ import annotations

from argparse import Namespace

from ..cluster.replay import Shape
from ..cluster.workload import Recipe
from ..cluster.zeek import Zeek
from .values import site_from


def recipe_from(options: Namespace) -> Recipe:
    return Recipe(
        trace=options.trace,
        factor=options.factor,
        key=options.seed,
        concatenate=options.concatenate,
        site=site_from(options),
        scripts=tuple(options.load),
        expect=options.expect,
        mtu=options.mtu,
    )


def backend_from(options: Namespace, zeek: Zeek) -> str:
    return str(options.backend or ("broker" if zeek.version < (8, 1) else "zeromq"))


def shape_from(options: Namespace, zeek: Zeek) -> Shape:
    return Shape(options.workers, options.proxies, backend_from(options, zeek))
