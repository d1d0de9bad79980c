##! Servers' logs: the settings and the health notice.

@load ../../alarms

module Muster;

export {
	redef enum Notice::Type += {
		## A followed log or a pattern file is missing, unreadable, silent, or in an unknown format.
		Access_Log_Not_Read,
	};

	## Web servers' logs on the manager's host, as absolute paths, which may have wildcards.
	option access_logs: set[string] = {};

	## The same for the logs of sshd, Postfix and Dovecot, as syslog or journalctl writes them.
	option auth_logs: set[string] = {};

	## Files with the columns "service result program pattern", which describe the logins of other
	## services in *auth_logs*. They are read again when they change.
	option login_pattern_files: set[string] = {};

	## An access log that gets no line for this long gives a notice. Zero turns that off.
	option access_log_silence = 1hr;
}
