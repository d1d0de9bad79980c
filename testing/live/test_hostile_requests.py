"""Real servers log what a hostile client sends, and Muster follows all their logs."""

import sys
from contextlib import ExitStack

import pytest

from support import hostile_client, sizes, wait_for
from support.logs import priorities, would_block, would_mail
from support.traffic import REMOTE, SERVER
from zeek_muster.cluster.namespace import Namespace
from zeek_muster.cluster.process import Child

NGINX = """daemon off; master_process off; pid HOME/pid; error_log LOGS/error.log info;
error_log syslog:server=127.0.0.1:514,tag=nginx info; events {}
http {
    log_format main '$remote_addr - $remote_user [$time_local] "$request" $status '
        '$body_bytes_sent "$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
    log_format json escape=json '{"remote_addr": "$remote_addr", "time": "$time_iso8601",'
        '"remote_user": "$remote_user", "request": "$request", "status": $status}';
    access_log LOGS/access.log; access_log LOGS/main.log main; access_log LOGS/json.log json;
    access_log syslog:server=127.0.0.1:514,tag=nginx;
    server {
        listen 192.0.2.80:80; root HOME/www;
        location /private { auth_basic x; auth_basic_user_file /dev/null; }
    }
}"""
APACHE_MODULES = "mpm_event authz_core authn_core auth_basic authn_file authz_user"
APACHE = "".join(
    f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
    for name in APACHE_MODULES.split()
) + (
    r"""ServerName www.example.com
Listen 192.0.2.80:80
PidFile HOME/pid
User nobody
Group nogroup
DocumentRoot /usr/lib/apache2
LogLevel info
ErrorLog LOGS/error.log
CustomLog LOGS/common.log "%h %l %u %t \"%r\" %>s %b"
CustomLog LOGS/vhost.log "%V:%p %h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-Agent}i\""
<Location /private>
AuthType Basic
AuthName x
AuthUserFile /dev/null
Require valid-user
</Location>
"""
)
HAPROXY = """listen web
    mode http
    timeout connect 9s
    timeout client 9s
    timeout server 9s
    bind 192.0.2.80:80
    log 127.0.0.1:514 local0
    log stdout format raw local0
    option httplog
    capture request header Host len 200
    capture request header User-Agent len 200
    http-request return status 404
"""
CADDY = """{
admin off
}
http://:80 {
bind 192.0.2.80
log {
output file LOGS/access.log
}
root * HOME/www
file_server
}"""
TRAEFIK = """entryPoints: {web: {address: "192.0.2.80:80"}}
global: {checkNewVersion: false}
log: {level: DEBUG, filePath: LOGS/error.log}
accessLog: {filePath: LOGS/access.log, format: %s}
"""
LIGHTTPD = """server.modules = ("mod_accesslog", "mod_auth", "mod_authn_file")
server.bind = "192.0.2.80"
server.document-root = "HOME/www"
server.errorlog = "LOGS/error.log"
accesslog.filename = "LOGS/access.log"
debug.log-request-header-on-error = "enable"
debug.log-file-not-found = "enable"
auth.backend = "plain"
auth.backend.plain.userfile = "/dev/null"
auth.require = ("/private" => ("method" => "basic", "realm" => "x", "require" => "valid-user"))
"""
RSYSLOG = """module(load="imudp") input(type="imudp" address="127.0.0.1" port="514")
action(type="omfile" file="LOGS/syslog.log")
"""
SERVERS = {
    "nginx": ("nginx -e stderr -c", NGINX),
    "apache": ("apache2 -X -f", APACHE),
    "haproxy": ("haproxy -db -f", HAPROXY),
    "caddy": ("caddy run --adapter caddyfile --config", CADDY),
    "traefik-json": ("traefik --configfile", TRAEFIK % "json"),
    "traefik-text": ("traefik --configfile", TRAEFIK % "common"),
    "lighttpd": ("lighttpd -D -f", LIGHTTPD),
}


@pytest.mark.parametrize("seed", sizes(1, 2))
@pytest.mark.parametrize("server", SERVERS)
def test_only_the_sender_is_blocked(following, namespaces, need, tmp_path, server, seed):
    need(SERVERS[server][0].split()[0], "rsyslogd")
    (tmp_path / "www").mkdir()
    live = following("redef Muster::block_local_sources = T;")
    with ExitStack() as stack:
        host = stack.enter_context(Namespace(tmp_path))
        host.ip(f"addr add {SERVER} dev lo", f"addr add {REMOTE} dev lo")
        homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(tmp_path))
        for command, text in (("rsyslogd -n -iNONE -f", RSYSLOG), SERVERS[server]):
            config = tmp_path / f"{command.split()[0]}.yaml"
            config.write_text(text.replace("HOME", str(tmp_path)).replace("LOGS", str(live.folder)))
            output = live.folder / f"{config.stem}-output.log"
            stack.enter_context(Child([*host.prefix, *command.split(), config], output, homes))
        wait_for(lambda: all(a in host.run("ss", "-ltun") for a in (":514", f"{SERVER}:80")), 30)
        host.run(sys.executable, hostile_client.__file__, str(seed), REMOTE, SERVER)

        wait_for(lambda: any(b"/last/.env" in path.read_bytes() for path in live.folder.iterdir()))
    written = b"".join(path.read_bytes() for path in live.folder.iterdir())
    assert all(victim.encode() in written for victim in hostile_client.VICTIMS)
    logs = live.finish()
    assert would_block(logs) == ([] if server == "traefik-text" else [f"{REMOTE}/32"])
    assert "urgent" not in priorities(logs).values()
    assert set(would_mail(logs)) <= {"Muster::Access_Log_Not_Read"}
    assert len(logs.alarms) > 30
