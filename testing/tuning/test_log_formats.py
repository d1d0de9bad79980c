"""Each server's format, and lines that a client has shaped."""

import json
import time
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.access_logs import read_line
from zeek_muster.weblogs.formats import decide
from zeek_muster.weblogs.request import UnusableLineError

CLIENT, NOON, TARGET = "198.51.100.7", 1760097600, "/.env?a=1"
CLF, ISO = "10/Oct/2025:12:00:00 +0000", "2025-10-10T12:00:00"
LOCAL = time.strftime("%d/%b/%Y:%H:%M:%S", time.localtime(NOON))

LINES = {
    "haproxy": f"{CLIENT}:40000 [{LOCAL}.000] web~ app/a 0/0/0/1/1 404 153 - - ---- 1/1/0/0/0 0/0"
    f' {{x|y}} "GET https://a.example{TARGET} HTTP/2.0"',
    "caddy": json.dumps(
        {
            "ts": NOON,
            "msg": "handled request",
            "status": 404,
            "size": 153,
            "request": {"remote_ip": CLIENT, "client_ip": "203.0.113.9", "method": "GET"}
            | {"uri": TARGET, "headers": {"User-Agent": ["curl"]}},
        }
    ),
    "caddy, in milliseconds": json.dumps(
        {"ts": NOON * 1000.0, "status": 404}
        | {"request": {"remote_ip": CLIENT, "method": "GET", "uri": TARGET}}
    ),
    "lighttpd": f'{CLIENT} 203.0.113.9 - [{CLF}] "GET {TARGET} HTTP/1.1" 404 19 "-" "-"',
    "traefik": json.dumps(
        {"ClientAddr": f"{CLIENT}:40000", "ClientHost": "203.0.113.9", "RequestMethod": "GET"}
        | {"RequestPath": TARGET, "DownstreamStatus": 404, "StartUTC": f"{ISO}.000000000Z"}
    ),
    "traefik, common": f'{CLIENT} - - [{CLF}] "GET {TARGET} HTTP/2.0" 404 19 "-" "-" 7 "r" "-" 0ms',
    "nginx": rf'{{"remote_addr": "{CLIENT}", "time_local": "{CLF}", "status": "404",'
    rf' "request": "GET {TARGET} HTTP/1.1", "http_user_agent": "a\x22b\\x"}}',
    "iis": f"2025-10-10 12:00:00 192.0.2.80 GET /.env a=1 443 - {CLIENT} curl/8 - 404 0 2 15",
    "alb": f"h2 {ISO}.000000Z app/lb/50dc {CLIENT}:2817 192.0.2.80:80 0.0 0.0 0.0 404 404 34 153"
    f' "GET https://a.example:443{TARGET} HTTP/2.0" "curl/8" ECDHE TLSv1.2 arn "Root=1"',
    "proxy manager": f'[{CLF}] - 404 404 - GET https a.example "{TARGET}" [Client {CLIENT}]'
    ' [Length 153] [Gzip -] [Sent-to 192.0.2.80] "curl/8" "-"',
}
PREFIXES = (
    "",
    "Oct  9 12:00:00 192.0.2.9 haproxy[12]: ",
    f"{ISO}.123456+00:00 web nginx: ",
    "<134>Oct 10 12:00:00 haproxy[12]: ",
    f"<134>1 {ISO}Z web caddy 12 - - ",
    f"<134>1 {ISO}Z web caddy 12 - - \xef\xbb\xbf",
    "Oct 09 12:00:00.123456 web nginx[12]: ",
)


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("server", LINES)
def test_a_line(server, prefix):
    request = read_line(prefix + LINES[server])
    assert (request.client, request.microseconds) == (ip_address(CLIENT).packed, NOON * 10**6)
    assert (request.method, request.target, request.status) == ("GET", TARGET, 404)


@pytest.mark.parametrize("server", LINES)
def test_a_line_from_docker(server):
    line = json.dumps(
        {"log": LINES[server] + "\n", "stream": "stdout", "time": ISO}, separators=",:"
    )
    assert read_line(line).client == ip_address(CLIENT).packed


PIECES = st.sampled_from(
    ["203.0.113.9", " ", " - ", "-", ": ", f"[{CLF}]", '"', "\\", "GET / HTTP/1.1", " 200 ", ","]
)


@given(
    st.sampled_from(PREFIXES),
    st.sampled_from([f"{CLIENT} -", f"{CLIENT} 203.0.113.9", f"203.0.113.9:80 {CLIENT} -"]),
    st.lists(PIECES, max_size=12).map("".join),
)
def test_a_user_name_or_a_header_names_no_stranger(prefix, start, text):
    def line(text):
        text = text.replace("\\", "\\\\").replace('"', '\\"')
        request = f"GET /{text} HTTP/1.1"
        return f'{prefix}{start} {text.strip() or "-"} [{CLF}] "{request}" 404 1 "{text}" "{text}"'

    # The hostile line may be the file's first, and so decide its format.
    for log_format in filter(None, (decide([line(text)]), decide([line("")]))):
        request, _ = log_format.read(line(text))
        assert (request.client, request.evidence) == (ip_address(CLIENT).packed, "")
        assert "x-forwarded-for" not in request.headers


def test_a_line_in_another_format_than_its_files_is_refused():
    for own in LINES:
        for other in LINES:
            kinds = {decide([LINES[each]]).layout.kind for each in (own, other)}
            if len(kinds) == 2 and "traefik, common" not in (own, other):
                with pytest.raises(UnusableLineError):
                    decide([LINES[own]]).read(LINES[other])


def test_a_line_that_a_client_has_written_does_not_hide_traefiks_own():
    own = LINES["traefik, common"]
    request, _ = decide([own, PREFIXES[1] + own]).read(own)
    assert (str(ip_address(request.client)), request.evidence) == (CLIENT, "unconfirmed")


def test_an_unknown_prefix_with_an_address_is_not_the_client():
    assert decide([f'192.0.2.9 nginx {CLIENT} - - [{CLF}] "GET / HTTP/1.1" 404 1']) is None


def test_json_that_the_server_has_not_escaped_is_refused():
    with pytest.raises(UnusableLineError, match="twice"):
        read_line(LINES["nginx"][:-1] + ', "remote_addr": "203.0.113.9"}')
