"""Sends seeded hostile requests: python hostile_client.py SEED SENDER SERVER."""

import base64
import json
import random
import socket
import sys
import time
from contextlib import suppress
from urllib.parse import quote

VICTIMS = "198.51.100.51", "192.0.2.51"
HEADERS = """Host User-Agent Referer X-Forwarded-For X-Real-IP Forwarded X-Forwarded-Host Cookie
    Origin""".split()


def false_lines(victim):
    """As each server would log that the victim has probed, or has been served a backup."""
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime())
    for target, status in (("/.env", 404), ("/backup.sql", 200)):
        request = f'"GET {target} HTTP/1.1"'
        combined = f'{victim} - - [{stamp} +0000] {request} {status} 48000000 "-" "curl"'
        yield from (combined, f"Jan  1 00:00:00 web nginx: {combined}", f"web:80 {combined}")
        timers = f"0/0/0/0/0 {status} 48000000 - - ---- 1/1/0/0/0 0/0"
        yield f"{victim}:9 [{stamp}.000] web web/a {timers} {request}"
        inner = {"remote_ip": victim, "method": "GET", "uri": target}
        yield json.dumps({"ts": time.time(), "status": status, "size": 48000000, "request": inner})


def hostile_text(dice):
    victim = dice.choice(VICTIMS)
    core = dice.choice([victim, f"{victim} - -", f"for={victim}", *false_lines(victim)])
    edges = ["", "", "\n", "\n", "\r\n", "\r", '"', '" ', '\\"', "\\", " ", '"}\n', "] ", "\\n"]
    return dice.choice(edges) + core + dice.choice(edges)


def request(dice):
    text, headers = hostile_text(dice), {"Host": "www.example.com", "User-Agent": "curl"}
    escaped = quote(text, safe="")
    target = dice.choice(
        [
            *("/.env", "/.env", f"/{escaped}", f"/.env?{escaped}", f"/private/{escaped}"),
            *(f"/{text}", f"http://{escaped}@www.example.com/.env", f"http://{escaped}/.env"),
            *(f"//{escaped}/.env", f"http://{dice.choice(VICTIMS)}/.env", "/private/.env"),
        ]
    )
    for name in dice.sample(HEADERS, dice.randint(0, 2)):
        headers[name] = dice.choice([*VICTIMS, hostile_text(dice).strip(), hostile_text(dice)])
    if dice.random() < 0.4:
        user = hostile_text(dice).replace(":", "-")
        headers["Authorization"] = "Basic " + base64.b64encode(f"{user}:x".encode()).decode()
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    method = "GET" if dice.random() < 0.95 else text
    return f"{method} {target} HTTP/1.1\r\n{head}Connection: close\r\n\r\n".encode()


if __name__ == "__main__":
    seed, sender, server = sys.argv[1:]
    dice = random.Random(seed)
    plain = b"GET /last/.env HTTP/1.1\r\nHost: a\r\nUser-Agent: curl\r\nConnection: close\r\n\r\n"
    for data in [*(request(dice) for _ in range(400)), plain]:
        with socket.create_connection((server, 80), 5, (sender, 0)) as client, suppress(OSError):
            client.sendall(data)
            client.settimeout(0.3)
            while client.recv(65536):
                pass
