"""sshd, Postfix and Dovecot on the test host, with their syslog, and fail2ban beside them."""

import subprocess
from ipaddress import ip_address

from support import wait_for
from zeek_muster.cluster.process import Child

TOOLS = "sshd", "postfix", "dovecot", "rsyslogd", "fail2ban-server", "hydra", "openssl", "ethtool"
RIGHT = "Right-pw-7f3a"

# The accounts and these files exist only in the servers' own view of the file system.
_SERVERS = """
cp /etc/passwd . && : >shadow
for n in ann $(seq -f user%02g 0 39); do
    echo "$n:x:65000:65534::/tmp:/bin/sh" >>passwd
    password=$([ $n = ann ] && echo {right} || echo own-$n)
    echo "$n:$(openssl passwd -5 -salt x "$password"):19000::::::" >>shadow
done
mount --bind passwd /etc/passwd && mount --bind shadow /etc/shadow
cp -a /etc/postfix postfix && cp main.cf postfix/ && mount --bind postfix /etc/postfix
for folder in /run /var/spool/postfix /var/lib/postfix /var/lib/dovecot; do
    mount -t tmpfs -o mode=755 none $folder
done
mkdir dev && mount -t tmpfs none dev && mkdir dev/pts
cp -a /dev/null /dev/zero /dev/random /dev/urandom /dev/fd /dev/std* dev/
mount --move dev /dev
mkdir /run/sshd && chown postfix /var/lib/postfix
cut -d: -f1,2 shadow | sed 's/$/:65000:65534::\\/run/' >/run/users
rsyslogd -n -f "$PWD/rsyslog.conf" -i /run/rsyslog.pid &
for try in $(seq 100); do [ -S /dev/log ] || sleep 0.1; done
postconf -F '*/*/chroot=n'
postconf -M 'submissions/inet=465 inet n - n - - smtpd -o smtpd_tls_wrappermode=yes'
postfix start
dovecot -c "$PWD/dovecot.conf"
cp -a /etc/fail2ban fail2ban && rm -f fail2ban/jail.d/* && cp *.local fail2ban/
fail2ban-server -c "$PWD/fail2ban" -s /run/f2b.sock -p /run/f2b.pid \\
    --logtarget "$PWD/fail2ban.log" -f start &
exec "$(command -v sshd)" -D -f /dev/null -h "$PWD/host-key" -o UsePAM=yes \\
    -o MaxStartups=200 -o PidFile=none
"""

_FILES = {
    "rsyslog.conf": 'module(load="imuxsock" SysSock.RateLimit.Interval="0")\n*.* {home}/auth.log\n',
    "main.cf": """compatibility_level = 3.6
myhostname = mx.example.com
mydestination = example.com
local_recipient_maps =
local_transport = discard
alias_maps =
inet_protocols = ipv4
smtpd_peername_lookup = no
smtpd_sasl_type = dovecot
smtpd_sasl_path = private/auth
smtpd_sasl_auth_enable = yes
smtpd_tls_security_level = may
smtpd_tls_chain_files = {home}/tls.pem
""",
    "dovecot.conf": """protocols = imap
listen = *
disable_plaintext_auth = no
auth_mechanisms = plain login
ssl_cert = <{home}/tls.pem
ssl_key = <{home}/tls.pem
mail_location = mbox:/tmp/none:INDEX=MEMORY
passdb {{
driver = passwd-file
args = /run/users
}}
userdb {{
driver = passwd-file
args = /run/users
}}
service auth {{
unix_listener /var/spool/postfix/private/auth {{
mode = 0666
}}
}}
""",
    "fail2ban.local": "[DEFAULT]\ndbfile = None\n",
    # Its stock jails, which ban by doing nothing so that both tools see every guess.
    "jail.local": """[DEFAULT]
backend = polling
action =
[sshd]
enabled = true
logpath = {home}/auth.log
[dovecot]
enabled = true
logpath = {home}/auth.log
[postfix-sasl]
enabled = true
logpath = {home}/auth.log
""",
}


def start_servers(stack, side, home):
    """They log to `home`/auth.log, which must exist."""
    for name, text in _FILES.items():
        (home / name).write_text(text.format(home=home))
    for command in (
        "ssh-keygen -q -t ed25519 -f host-key -N ''",
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -keyout tls.pem -out cert.pem",
        "cat cert.pem >>tls.pem",
    ):
        subprocess.run(["sh", "-c", command], cwd=home, check=True, capture_output=True)
    script = _SERVERS.format(right=RIGHT)
    command = [*side.prefix, "unshare", "-mpf", "--mount-proc", "--kill-child", "sh", "-ec", script]
    servers = stack.enter_context(Child(command, home / "servers.txt"))

    def is_ready():
        assert servers.running, servers.output.read_text()
        jails = home / "fail2ban.log"
        ports = (f":{port} " in side.run("ss", "-ltn") for port in (22, 25, 143, 465, 993))
        return all(ports) and jails.exists() and jails.read_text().count("' started") == 3

    wait_for(is_ready, 60)


def route_from(side, source, number):
    """hydra cannot choose its address, so each source has a target and a route."""
    target = str(ip_address("192.0.2.100") + number)
    side.ip(f"route add {target} via 192.0.2.1 src {source}")
    return target
