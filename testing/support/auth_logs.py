"""Lines as sshd, Postfix and Dovecot write them."""

import time

START = 1_790_000_000


def syslog(at, program, text, server="gate"):
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))
    return f"{stamp}.{int(at % 1 * 1e6):06}+00:00 {server} {program}: {text}\n"


def sshd(at, client, account, ok=False, server="gate", exists=True):
    """A failure has each of the lines that sshd writes for it."""
    program, place = f"sshd-session[{hash((at, client)) % 10**6}]", f"from {client} port 50000"
    pam = f"pam_unix(sshd:auth): authentication failure; tty=ssh ruser= rhost={client}"
    texts = [f"Accepted password for {account} {place} ssh2"]
    if not ok:
        texts = [f"Invalid user {account} {place}"] * (not exists)
        texts += [
            pam,
            f"Failed password for {'invalid user ' * (not exists)}{account} {place} ssh2",
        ]
    return "".join(syslog(at, program, text, server) for text in texts)


def postfix(at, client, account, ok=False, server="mx"):
    text = f"warning: unknown[{client}]: SASL LOGIN authentication failed: (reason unavailable)"
    if ok:
        text = f"4F3A21: client=unknown[{client}], sasl_method=LOGIN"
    return syslog(at, "postfix/submission/smtpd[7]", f"{text}, sasl_username={account}", server)


def dovecot(at, client, account, ok=False, server="mx"):
    result = (
        "Login" if ok else "Disconnected: Connection closed (auth failed, 1 attempts in 2 secs)"
    )
    ends = f"rip={client}, lip=192.0.2.25, TLS, session=<9ZHq02g3J8S60fan>"
    return syslog(
        at, "dovecot", f"imap-login: {result}: user=<{account}>, method=PLAIN, {ends}", server
    )


SERVICES = {"ssh": sshd, "smtp": postfix, "imap": dovecot}
