##! On the manager: the text of URL notices.

@load ./rules

module Muster::URLs;

redef record Muster::IncidentInfo += {
	# Whether one of its notices has told of a 2xx reply.
	noticed_success: bool &default=F;
};

# Credentials, parameters and queries may hold secrets.
function shown_path(alarm: Muster::Alarm): string
	{
	return escape_string(split_string1(alarm$uri[|authority_of(alarm$uri)| :],
	    /[?;#&]|%(25)*3[fb]/i)[0][:200]);
	}

function shown_url(alarm: Muster::Alarm): string
	{
	local host = alarm?$host ? sub(alarm$host, /^.*@/, "") : alarm?$dst ?
	    addr_to_uri(alarm$dst) : "";

	return escape_string(host[:100]) + shown_path(alarm);
	}

hook Muster::notice_policy(info: Muster::IncidentInfo, alarm: Muster::Alarm,
    n: Notice::Info) &priority=10
	{
	if ( alarm$note != Muster::Sensitive_URL || ! alarm?$uri || ! alarm?$rule )
		return;

	n$msg = fmt("%s requested %s", alarm$src, shown_url(alarm));
	n$sub = alarm$rule;

	if ( alarm?$proxy )
		n$msg += fmt(" through %s", alarm$proxy);

	if ( alarm?$status && alarm$status / 100 == 2 )
		{
		n$msg += fmt(", answered %d", alarm$status);
		info$noticed_success = info$noticed_success || ( alarm?$severity &&
		    alarm$severity != "low" );
		}
	}
