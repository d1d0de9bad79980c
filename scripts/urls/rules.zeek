##! The form of a rule, and what else the roles share.

@load ./main

module Muster::URLs;

# The fields are the columns of a rule file; see docs/urls.md.
type Rule: record {
	name: string;
	part: string;
	how: string;
	value: string;
	severity: string &default="medium";
	method: string &optional;
	host: string &optional;
	unless: string &optional;
};

redef record Muster::Files::Contents += {
	url_rules: vector of Rule &default=vector();
	rules_off: set[string] &default=set();
};

# An alarm's reply may come after the alarm, and its row may be folded away.
redef record Muster::Activity += {
	served_alarm: Muster::Alarm &optional;
};

const absolute_form = /^[a-z][a-z0-9+.-]*:\/\/[^\/?\\]*/i;

# The scheme and host that start a request to a proxy. find_first() alone would
# let "^" match anywhere.
function authority_of(target: string): string
	{
	return absolute_form in target ? find_first(target, absolute_form) : "";
	}
