"""Logins over the protocols that are plain text."""

from base64 import b64encode

from support.traffic import SERVER
from support.web import ask
from zeek_muster.traffic.synth import http_reply


def ftp(trace, at, client, account, password, ok=False, server=SERVER):
    connection = trace.connection(at, client, server, 21).open().reply(b"220 Ready\r\n")
    connection.request(f"USER {account}\r\n".encode()).reply(b"331 Password\r\n")
    connection.request(f"PASS {password}\r\n".encode())
    connection.reply(b"230 Welcome\r\n" if ok else b"530 Login incorrect\r\n").close()


def basic(trace, at, client, account, password, ok=False, server=SERVER, path="/private/"):
    """With the round that asks for the password."""
    connection = ask(trace.connection(at, client, server, 80).open(), "/private/", 401)
    header = "Authorization: Basic " + b64encode(f"{account}:{password}".encode()).decode()
    ask(connection, path, 200 if ok else 401, [header]).close()


def digest(trace, at, client, account, password, ok=False, server=SERVER):
    connection = ask(trace.connection(at, client, server, 80).open(), "/private/", 401)
    header = f'Authorization: Digest username="{account}", response="{at}"'
    ask(connection, "/private/", 200 if ok else 401, [header]).close()


def post(trace, at, client, server, path, body, status, answer="", headers=()):
    head = "".join(f"{line}\r\n" for line in (f"Content-Length: {len(body)}", *headers))
    request = f"POST {path} HTTP/1.1\r\nHost: www.example.com\r\n{head}\r\n{body}"
    connection = trace.connection(at, client, server, 80).open().request(request.encode())
    connection.reply(http_reply(status, answer.encode())).close()


def wordpress(trace, at, client, account, password, ok=False, server=SERVER, headers=()):
    body = f"log={account}&pwd={password}&wp-submit=Log+In"
    post(trace, at, client, server, "/wp-login.php", body, 302 if ok else 200, "", headers)


def xmlrpc(trace, at, client, account, password, ok=False, server=SERVER):
    values = "".join(f"<param><value>{each}</value></param>" for each in (account, password))
    body = f"<methodCall><methodName>wp.getUsersBlogs</methodName>{values}</methodCall>"
    answer = "<params></params>" if ok else "<name>faultCode</name><value><int>403</int></value>"
    post(trace, at, client, server, "/xmlrpc.php", body, 200, answer)


def json_form(trace, at, client, account, password, ok=False, server=SERVER):
    body = f'{{"username": "{account}", "password": "{password}"}}'
    post(trace, at, client, server, "/api/login", body, 200 if ok else 401)


def sip(trace, at, client, account, password, ok=False, server=SERVER):
    ports, common = (trace.client_port(), 5060), "CSeq: 1 REGISTER\r\nContent-Length: 0\r\n\r\n"
    header = f'Authorization: Digest username="{account}", response="{at}"\r\n'
    request = f"REGISTER sip:example.com SIP/2.0\r\n{header}{common}"
    reply = f"SIP/2.0 {'200 OK' if ok else '403 Forbidden'}\r\n{common}"
    trace.datagram(at, client, server, ports, request.encode())
    trace.datagram(at + 0.01, server, client, ports[::-1], reply.encode())


def rdp(trace, at, client, server=SERVER, size=2000, name="user"):
    """An attempt whose result is hidden."""
    request = bytes.fromhex("03000013 0ee00000000000 0100080003000000")
    cookie = f"Cookie: mstshash={name}\r\n".encode()
    request = request[:3] + bytes([19 + len(cookie), 14 + len(cookie)]) + request[5:11]
    request += cookie + bytes.fromhex("0100080003000000")
    connection = trace.connection(at, client, server, 3389).open().request(request)
    connection.reply(bytes.fromhex("03000013 0ed00000123400 0200080002000000"))
    record = b"\x17\x03\x03" + size.to_bytes(2, "big") + bytes(size)
    connection.request(record).reply(record).close()


WAYS = {way.__name__: way for way in (ftp, basic, digest, wordpress, xmlrpc, json_form, sip)}
FORMS = 'redef Muster::login_forms += { "/api/login 401" };'
