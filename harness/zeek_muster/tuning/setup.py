"""The files and settings that the detector runs with."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..cluster.zeek import Zeek, subnets
from ..config.check import read_leniently
from ..config.networks import Network, listed_networks
from ..config.rule_files import site_settings
from ..config.scripts import EXEMPTIONS_OPTION, RULES_OPTION, redef_set
from ..config.site import SiteScripts, policy_scripts, read_site, site_directories
from ..errors import InputError


@dataclass(frozen=True)
class Setup:
    site: SiteScripts = field(default_factory=SiteScripts)
    scripts: tuple[str, ...] = ()
    # If there are any, they replace the files of the site and of `scripts`.
    rules: tuple[Path, ...] = ()
    exemptions: tuple[Path, ...] = ()
    local_nets: tuple[Network, ...] = ()
    private_is_local: bool = True
    # Where the site's scripts are.
    search_path: tuple[Path, ...] = ()

    def with_only_local(self, networks: Iterable[Network]) -> Setup:
        return replace(self, local_nets=tuple(networks), private_is_local=False)

    def script(self) -> str:
        text = site_settings(self.site)
        text += f"redef Site::local_nets += {{ {subnets(self.local_nets)} }};\n"
        for option, paths in ((RULES_OPTION, self.rules), (EXEMPTIONS_OPTION, self.exemptions)):
            text += redef_set(option, paths) if paths else ""
        if not self.private_is_local:
            text += "redef Site::private_address_space_is_local = F;\n"
        return text


def site_setup(zeek: Zeek, directory: Path) -> Setup:
    """That of the site whose zeekctl.cfg is in `directory`. Without Muster it has only networks."""
    settings, sections = read_leniently(directory)
    try:
        site = read_site(zeek.binary, settings, sections)
    except InputError as error:
        message = f"{directory}: the site's scripts cannot be read: {error}"
        raise InputError(f"{message}; correct them, or add --no-site") from None
    networks = directory / "networks.cfg"
    return Setup(
        site if site.has_muster else SiteScripts(),
        tuple(policy_scripts(settings)) if site.has_muster else (),
        search_path=tuple(site_directories(zeek.binary, settings)),
        local_nets=listed_networks(networks) if networks.exists() else (),
        private_is_local=settings.get("PrivateAddressSpaceIsLocal").lower() not in ("0", "false"),
    )
