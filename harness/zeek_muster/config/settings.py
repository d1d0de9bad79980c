"""zeekctl.cfg: its faults, and the options that decide how workers capture."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .document import Document, comment_fault, split_comment
from .findings import Finding, Place, meant, quoted
from .sections import Entry
from .sources import respelled

HASH_TYPES = tuple(
    f"{layer}{kind}-tuple" for layer in ("", "inner-") for kind in ("2", "4", "5", "tcp-5", "6")
)

_SWITCHES = """CompressLogs Debug HaveNFS MailArchiveLogFail MailConnectionSummary MailHostUpDown
MailReceivingPackets PrivateAddressSpaceIsLocal SaveTraces StatsLogEnable StatusCmdShowAll StopWait
UseWebSocket muster.allow_duplicates muster.keep_state"""
_NUMBERS = """CommTimeout CommandTimeout CompressLogsInFlight CrashExpireInterval
LogRotationInterval MailAlarmsInterval MetricsPort MinDiskSpace PFRINGClusterID
PFRINGFirstAppInstance PcapBufsize PcapSnaplen StatsLogExpireInterval StopTimeout WebSocketPort
WebSocketTimeout ZeekPort muster.drain_timeout"""
_TEXTS = """BinDir BrokerDBDir CapstatsPath CfgDir ClusterBackend CompressCmd CompressExtension
ControlTopic Cron CronCmd DebugLog DefaultStoreDir Env_Vars FileExtractDir HelperDir KeepLogs LibDir
LibDir64 LibDirInternal LocalNetsCfg LockFile LogDir LogExpireInterval LogExpireMinutes MailAlarmsTo
MailFrom MailReplyTo MailSubjectPrefix MailTo MakeArchiveName MemLimit MetricsAddress NodeCfg OS
PFRINGClusterType PluginDir PluginZeekDir PolicyDir PolicyDirSiteInstall PolicyDirSiteInstallAuto
PostProcDir Prefixes ScriptsDir SendMail SitePluginPath SitePolicyPath SitePolicyScripts SpoolDir
StandAlone StateFile StaticDir StatsDir StatsLog Time TimeFmt TimeMachineHost TimeMachinePort TmpDir
TmpExecDir TraceSummary Version WebSocketHost WebSocketUrl Zeek ZeekArgs ZeekBase ZeekCtlConfigDir
lb_custom.InterfacePrefix lb_custom.InterfaceSuffix"""
_KNOWN = {name.lower(): name for name in f"{_SWITCHES} {_NUMBERS} {_TEXTS}".split()}
_RENAMED = {
    "broargs": "ZeekArgs",
    "brobase": "ZeekBase",
    "broport": "ZeekPort",
    "broctlconfigdir": "ZeekCtlConfigDir",
}
# zeekctl pastes these into a Zeek script.
_ZEEK_COUNTS = ("PcapBufsize", "PcapSnaplen")
_CHOICES = {"PFRINGClusterType": HASH_TYPES, "ClusterBackend": ("Broker", "ZeroMQ")}


def whole_number(text: str) -> int | None:
    """Takes what zeekctl takes."""
    try:
        return int(text) if len(text) < 20 else None
    except ValueError:
        return None


def parse_env_vars(text: str) -> dict[str, str]:
    """Raises ValueError with the mend."""
    variables = {}
    for pair in text.split(",") if text else ():
        name, sign, value = pair.partition("=")
        if not sign or not name.strip():
            raise ValueError(f"{quoted(pair)} in env_vars is not NAME=value; separate by commas")
        variables[name.strip()] = value.strip()
    return variables


def _value_faults(name: str, value: str, place: Place) -> Iterator[Finding]:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        message = f"zeekctl refuses quotes around the value of {name}; remove them"
        yield Finding(place, message, mended=f"{name} = {value[1:-1]}")
    elif name in _NUMBERS.split() and whole_number(value) is None:
        yield Finding(place, f"{name} is {quoted(value)}; write a whole number")
    elif name in _ZEEK_COUNTS and int(value) < 0:
        yield Finding(place, f"{name} is {value}, which Zeek cannot parse; write 0 or more")
    elif name == "lb_custom.InterfacePrefix" and respelled(value) != value:
        message = f"Zeek has no packet source for {quoted(value)}; write {respelled(value)[:60]}"
        yield Finding(place, message, mended=f"{name} = {respelled(value)}")
    elif name in _SWITCHES.split() and value.lower() not in ("0", "1", "true", "false"):
        yield Finding(place, f"{name} is {quoted(value)}; write 0 or 1")
    elif name == "LogExpireInterval" and not re.fullmatch(r"\d+( ?(day|hr|min)s?)?", value):
        yield Finding(place, f"{name} is {quoted(value)}; write a number and day, hr or min")
    elif name in _CHOICES and value not in _CHOICES[name]:
        if name == "ClusterBackend" and value.lower() in ("broker", "zeromq"):
            return
        right = meant(value, _CHOICES[name])
        message = f"{name} is {quoted(value)}; write {right or ' or '.join(_CHOICES[name])}"
        yield Finding(place, message, mended=right and f"{name} = {right}")


class Settings:
    def __init__(self, document: Document) -> None:
        self.findings: list[Finding] = []
        self.entries: dict[str, Entry] = {}
        for place, line in document.numbered():
            if line.strip() and not line.strip().startswith("#"):
                self.findings += self._read_line(place, line.strip())
        self.env_vars: dict[str, str] = {}
        try:
            self.env_vars = parse_env_vars(self.get("Env_Vars"))
        except ValueError as error:
            self.findings.append(Finding(self.entries["Env_Vars"].place, str(error)))

    def get(self, name: str, default: str = "") -> str:
        return self.entries[name].value if name in self.entries else default

    def number(self, name: str, default: int) -> int:
        value = whole_number(self.get(name))
        return default if value is None else value

    def _read_line(self, place: Place, line: str) -> Iterator[Finding]:
        key, sign, text = (part.strip() for part in line.partition("="))
        name = _KNOWN.get(key.lower())
        if not sign or not re.fullmatch(r"[a-z_.][a-z0-9_.]*", key.lower()):
            yield Finding(place, f"{quoted(line)} is not Option = value; mend or remove it")
        elif name is None:
            right = _RENAMED.get(key.lower()) or meant(key, _KNOWN.values())
            if right:
                message = f"zeekctl has no option {quoted(key)}; write {right}"
                yield Finding(place, message, mended=f"{right} = {text}")
            elif "." not in key:
                yield Finding(place, f"zeekctl ignores {quoted(key)}; remove it", advice=True)
        else:
            value, comment = split_comment(text)
            if comment.startswith("#") and name not in ("MailSubjectPrefix", "CronCmd"):
                yield comment_fault(place, comment, f"{key} = {value}")
            else:
                value = text
            self.entries[name] = Entry(name, value, place)
            yield from _value_faults(name, value, place)
