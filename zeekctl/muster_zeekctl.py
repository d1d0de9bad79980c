"""Muster's ZeekControl plugin: checks before a deploy, drains before a stop, and has commands."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import muster_commands
import ZeekControl.cmdresult
import ZeekControl.config
import ZeekControl.plugin

VERSION = "2.0.0"
STATUS_FILE = "muster-status.json"
STATE_DIRECTORY = "muster-state"

# These come after local.zeek, whose own state_dir must stay.
_SETTINGS = """@ifdef ( Muster::state_dir )
redef Muster::status_file = "{status}";
redef Muster::state_dir = Muster::state_dir == "" ? {state} : Muster::state_dir;
@endif"""

# Its arguments are the digest's command, zeekctl's mailer and the date. The date is noted only once
# the mail has gone, so the next cron run tries again.
_MAIL_DIGEST = """
exec 9>muster-digest.lock
flock -n 9 && [ "$(cat muster-digest.sent)" != "$3" ] || exit
subject="Muster's digest"
text=$(timeout -k 10 1800 sh -c "$1" 2>&1 9>&-) || subject="$subject has failed"
printf '%s\\n' "$text" | timeout -k 10 300 "$2" "$subject" 9>&- && echo "$3" >muster-digest.sent
"""

# The manager rewrites the status every second, unless it is down or frozen.
_STALE_SECONDS = 10

_CHECK_SECONDS = 120
_LEDGER_COLUMNS = ("raised", "delivered", "pending", "folded", "shed", "resent")


def _settled(ledger: dict[str, Any]) -> int:
    return int(ledger["raised"] - ledger["pending"])


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except PermissionError:
        pass
    except ProcessLookupError:
        return False
    return True


def _status_row(node: Any, report: dict[str, Any] | None, all_packets: int) -> list[str]:
    if report is None or time.time() - report["sent"] > _STALE_SECONDS:
        return [node.name, "silent", *["-"] * (len(_LEDGER_COLUMNS) + 4)]
    row = [node.name, "up", *(str(report["ledger"][column]) for column in _LEDGER_COLUMNS)]
    row.append(str(report["lists_version"]))
    if node.type not in ("worker", "standalone"):
        return [*row, "-", "-", "-"]
    packets, dropped = report.get("packets", 0), report.get("dropped", 0)
    return [*row, str(packets), f"{packets / max(all_packets, 1):.1%}", str(dropped)]


def _log_lines(status: dict[str, Any]) -> list[str]:
    rows = [
        [log["path"], str(log["lines"]), str(log["bad_lines"]), f"{log['lag']:.0f} s"]
        for log in status.get("access_logs", [])
    ]
    return [*muster_commands.table([["access log", "lines", "bad", "lag"], *rows])] if rows else []


def _problem_lines(status: dict[str, Any]) -> list[str]:
    problems = status["file_problems"]
    lines = status.get("faults", []) + [
        f"{each['place']}: {'advice' if each['advice'] else 'error'}: {each['text']}"
        for each in problems["listed"]
    ]
    if problems["more"]:
        lines.append(f"{problems['more']} more are left out; zeek-muster check lists them")
    return [
        line.encode("unicode_escape").decode() if not line.isprintable() else line for line in lines
    ]


class Muster(ZeekControl.plugin.Plugin):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(apiversion=1)
        self._errors: list[str] = []

    def name(self) -> str:
        return "muster"

    def pluginVersion(self) -> int:
        return 1

    def options(self) -> list[tuple[str, str, object, str]]:
        return [
            ("drain_timeout", "int", 30, "Seconds that a stop waits for pending alarms."),
            ("digest_hour", "int", -1, "The hour from which cron mails the digest; -1 for none."),
            ("digest_command", "string", "zeek-muster", "A zeek-muster that has its libraries."),
            ("keep_state", "bool", True, "Keep incidents and blocks across restarts."),
            (
                "allow_duplicates",
                "bool",
                False,
                "Deploy even if workers would get the same packets.",
            ),
        ]

    def commands(self) -> list[tuple[str, str, str]]:
        return [
            ("status", "[--json]", "Each node's alarms, packets and drops; faults; bad lines"),
            ("incidents", "[<address>] [--json]", "The open incidents, the latest first"),
            ("ack", "<id> [<why>]", "Mark an incident as seen"),
            ("blocks", "[--json]", "The blocks that are active or pending"),
            ("block", "<prefix>|--file <file> [<duration>] [<why>]", "Block addresses"),
            ("unblock", "<address>|all [<why>]", "Lift a block"),
            ("exemptions", "[--json]", "The exemptions that muster.exempt has made"),
            ("exempt", "<address> [<duration>] [<why>]", "Exempt a source, and lift its block"),
            ("unexempt", "<address> [<why>]", "Undo muster.exempt"),
        ]

    def zeekctl_config(self) -> str:
        directory = Path(self.getGlobalOption("spooldir"), STATE_DIRECTORY)
        state = str(directory) if self.getOption("keep_state") else ""
        return _SETTINGS.format(status=STATUS_FILE, state=json.dumps(state, ensure_ascii=False))

    def _manager_directory(self) -> Path:
        return next(Path(n.cwd()) for n in self.nodes() if n.type in ("manager", "standalone"))

    def _status(self) -> dict[str, Any]:
        """Empty if the manager is not writing it."""
        path = self._manager_directory() / STATUS_FILE
        if not path.exists():
            return {}
        status = json.loads(path.read_text("utf-8", "replace"))
        is_fresh = time.time() - status["written"] < _STALE_SECONDS
        return dict(status) if is_fresh and _is_running(status["pid"]) else {}

    def _drain(self, names: set[str]) -> None:
        """Waits for what was captured before now. Traffic goes on, so not for an empty backlog."""
        began = time.time()
        targets: dict[str, int] = {}
        behind: list[str] = []
        while time.time() - began < self.getOption("drain_timeout"):
            behind = []
            for name, report in self._status().get("nodes", {}).items():
                ledger = report["ledger"]
                if name not in names or time.time() - report["sent"] > _STALE_SECONDS:
                    continue
                if ledger["ts"] >= began:
                    targets.setdefault(name, ledger["raised"])
                if name not in targets or _settled(ledger) < targets[name]:
                    behind.append(name)
            if not behind:
                return
            time.sleep(0.2)
        if behind:
            self.message(f"muster: stopping with alarms still pending on {', '.join(behind)}")

    def cmd_stop_pre(self, nodes: list[Any]) -> list[Any]:
        try:
            self._drain({node.name for node in nodes})
        except Exception as error:  # Nothing here may keep an operator from stopping.
            self.message(f"muster: could not wait for pending alarms: {error!r}")
        return nodes

    def _check(self, *more: str) -> dict[str, Any]:
        option = self.getGlobalOption
        launcher = Path(option("bindir"), "zeek-muster")
        command = [
            sys.executable,
            str(launcher) if launcher.exists() else shutil.which(launcher.name) or str(launcher),
            *("check", "--json", option("cfgdir"), "--zeek", option("zeek")),
            *("--node-cfg", option("nodecfg"), "--networks", option("localnetscfg"), *more),
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=_CHECK_SECONDS)
        if not done.stdout:
            raise RuntimeError(done.stderr.strip()[-300:])
        return dict(json.loads(done.stdout))

    def _probe_hosts(self, probes: dict[str, str]) -> dict[str, Any]:
        """A host whose probe fails is left out, and the check then warns of that."""
        on_host = {node.addr: node for node in self.nodes()}
        jobs = [(on_host[host], command) for host, command in probes.items() if host in on_host]
        facts = {}
        for node, success, output in self.executeParallel(jobs):
            answers = [line for line in output.splitlines() if line.startswith('{"cpus"')]
            if success and answers:
                facts[node.addr] = json.loads(answers[-1])
        return facts

    def _findings(self) -> list[dict[str, Any]]:
        result = self._check("--probes")
        if result["probes"]:
            with NamedTemporaryFile("w") as answers:
                json.dump(self._probe_hosts(result["probes"]), answers)
                answers.flush()
                result = self._check("--facts", answers.name)
        return list(result["findings"])

    def cmd_deploy_pre(self) -> bool:
        self._errors = []
        try:
            findings = self._findings()
            self._errors = [each["text"] for each in findings if each["level"] == "error"]
            for finding in findings:
                self.message(f"muster: {finding['text']}")
            duplicates = any(finding["duplicates"] for finding in findings)
            if not duplicates or self.getOption("allow_duplicates"):
                return True
        except Exception as error:  # A check that cannot run must not keep a cluster down.
            self.message(f"muster: warning: the set-up was not checked: {error!r}")
            return True
        self.error(
            "muster: not deploying, because traffic would be duplicated. Fix the errors above, "
            "or set muster.allow_duplicates = 1 in zeekctl.cfg"
        )
        return False

    def cmd_deploy_post(self) -> None:
        """The findings have scrolled away by now."""
        if self._errors:
            count = f"{len(self._errors)} error{'s' * (len(self._errors) > 1)}"
            self.message(f"muster: deployed with {count}, the first of which is {self._errors[0]}")

    def cmd_cron_post(self, arg: str, watch: bool) -> None:
        today, hour = time.strftime("%F"), self.getOption("digest_hour")
        is_due = 0 <= hour <= time.localtime().tm_hour and ZeekControl.config.Config.cronenabled
        if arg or not is_due:
            return
        logs = Path(self.getGlobalOption("logdir"))
        days = (time.strftime("%F", time.localtime(time.time() - n * 86400)) for n in range(8))
        folders = [str(logs / name) for name in ("current", *days) if (logs / name).exists()]
        command = f"{self.getOption('digest_command')} digest --since 24h {shlex.join(folders)}"
        mailer = str(Path(self.getGlobalOption("scriptsdir"), "send-mail"))
        path = f"{os.environ.get('PATH', os.defpath)}:{self.getGlobalOption('bindir')}"
        # zeekctl holds its lock until this returns, so the digest is made in the background.
        subprocess.Popen(
            ["sh", "-c", _MAIL_DIGEST, "sh", command, mailer, today],
            cwd=self.getGlobalOption("spooldir"),
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _require_status(self) -> dict[str, Any]:
        status = self._status()
        if not status:
            raise RuntimeError("the manager is not running, or local.zeek does not load Muster")
        return status

    def _status_lines(self, status: dict[str, Any]) -> list[str]:
        reports = status["nodes"]
        all_packets = sum(report.get("packets", 0) for report in reports.values())
        rows = [["node", "state", *_LEDGER_COLUMNS, "rules", "packets", "share", "dropped"]]
        for node in self.nodes():
            if node.type != "logger":
                rows.append(_status_row(node, reports.get(node.name), all_packets))
        version = f"Muster {status.get('version', '1')}"
        return [version, *muster_commands.table(rows), *_log_lines(status), *_problem_lines(status)]

    def cmd_custom(self, cmd: str, args: str, cmdout: Any) -> Any:
        is_sound = True
        try:
            if (running := self._status()) and running.get("version") != VERSION:
                cmdout.warn(
                    f"muster: this plugin is {VERSION}, but the manager still runs another "
                    "version, so commands may fail; run zeekctl deploy"
                )
            if cmd == "status":
                status = self._require_status()
                lines, is_sound = self._status_lines(status), not status.get("faults")
                lines = [json.dumps(status)] if args.strip() == "--json" else lines
            else:
                request = muster_commands.parse(cmd, args.split())
                self._require_status()
                lines = muster_commands.run(request, self._manager_directory())
        except Exception as error:
            cmdout.error(f"muster: {'no status' if cmd == 'status' else cmd}: {error}")
            return ZeekControl.cmdresult.CmdResult(ok=False)
        cmdout.info("\n".join(lines))
        return ZeekControl.cmdresult.CmdResult(ok=is_sound)
