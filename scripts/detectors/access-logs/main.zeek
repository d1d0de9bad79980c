##! Access logs: the settings and the health notice.

@load ../../alarms

module Muster;

export {
	redef enum Notice::Type += {
		## An access log is missing, unreadable, silent, or in an unknown format.
		Access_Log_Not_Read,
	};

	## Web servers' logs on the manager's host, as absolute paths, which may have wildcards.
	option access_logs: set[string] = {};

	## An access log that gets no line for this long gives a notice. Zero turns that off.
	option access_log_silence = 1hr;
}
