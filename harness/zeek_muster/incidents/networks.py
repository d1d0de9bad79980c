"""An address's network and country, from the site's own MaxMind-format files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import maxminddb

from ..errors import InputError

# Where geoipupdate puts them, and where Zeek looks.
_FOLDERS = ("/usr/share/GeoIP", "/var/lib/GeoIP", "/usr/local/share/GeoIP", "/usr/local/var/GeoIP")


def network_of(address: str, paths: Sequence[Path], warnings: list[str]) -> dict[str, str | None]:
    """A file that cannot be used is added to the warnings, unless it was asked for by name."""
    found: dict[str, Any] = {}
    for path in paths or [Path(each) for each in _FOLDERS if Path(each).is_dir()]:
        for file in sorted(path.glob("*.mmdb")) if path.is_dir() else [path]:
            try:
                with maxminddb.open_database(file) as reader:
                    fits = reader.metadata().ip_version == 6 or ":" not in address
                    record = reader.get(address) if fits else None
            except (maxminddb.InvalidDatabaseError, OSError, ValueError):
                if file in paths:
                    raise InputError(f"{file}: is no MaxMind database; name .mmdb files") from None
                warnings.append(f"{file}: is no MaxMind database that can be read; replace it")
                continue
            found.update(record if isinstance(record, dict) else {})
    number, country = found.get("autonomous_system_number"), found.get("country")
    return {
        "asn": number and f"AS{number}",
        "organization": found.get("autonomous_system_organization"),
        "country": country.get("iso_code") if isinstance(country, dict) else country,
    }
