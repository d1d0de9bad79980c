##! Logins: the notices, the settings, and the hook that reports one.

@load ../../alarms

module Muster;

export {
	redef enum Notice::Type += {
		## A source has tried many passwords or accounts, and failed.
		Password_Guessing,
		## Such a source has then logged in.
		Login_After_Guessing,
		## Many sources of one prefix guess together, or many guess at one real account.
		Password_Spraying,
	};

	## Turns the detector of password guessing on or off.
	option detect_logins = T;

	## The failed guesses at which a source is reported.
	option guessing_threshold = 10;

	## The remote sources that make a spray: in one IPv4 /24 or IPv6 /48, or at one real account.
	option spraying_threshold = 10;

	## How long a source's failed logins add up.
	option guessing_window = 1day;

	## The paths that login forms post to. A redirect elsewhere is a login, and 200, 401, 403 and 422 are
	## failures. A path can name the only status of a failure instead, as in "/api/login 401".
	option login_forms: set[string] = {};

	## The result of one attempt to log in.
	type Login: record {
		## One word, such as "imap".
		protocol: string;
		succeeded: bool;
		## Its connection, or else an alarm with its *src*, *dst*, *p* and *evidence*.
		c: connection &optional;
		about: Alarm &optional;
		account: string &optional;
		## It only tells a new guess from a repeat, and never leaves this node.
		password: string &optional;
		## With no password, ten failures at one account are guesses if each comes this soon
		## after the last. Devices that retry wait longer.
		gap: interval &default=10sec;
		## With no password, a number that is the same for each repeat, such as a size.
		shape: count &default=0;
		## Set where a server may want no password, and then ignores a wrong one. A success
		## follows guessing only in a realm in which the source has failed.
		realm: string &optional;
		## The result was not seen, but concluded from the sizes of packets.
		is_inferred: bool &default=F;
		## The server has said that the account exists.
		is_real: bool &default=F;
	};

	## Call it, on any node, to have a login's result counted. A handler with a priority
	## above 0 may break to leave it out.
	global login_seen: hook(login: Login);
}

redef attack_notes += {Password_Guessing};
redef success_notes += {Login_After_Guessing};
redef Notice::alarmed_types += {Login_After_Guessing};
redef Notice::emailed_types += {Login_After_Guessing};

redef Muster::Files::limits += {
	["Muster::guessing_threshold"] = vector(3.0, 200.0),
	["Muster::spraying_threshold"] = vector(3.0, 500.0),
	["Muster::guessing_window"] = vector(10.0, 1e9),
};

redef Muster::Runtime::part_of += {
	["muster::login_after_guessing"] = "logins",
	["muster::password_spraying"] = "logins"
};
