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

function request_text(alarm: Muster::Alarm): string
	{
	return fmt("%s requested %s%s%s", alarm$src, shown_url(alarm), alarm?$proxy ?
	    cat(" through ", alarm$proxy) : "", alarm?$status && alarm$status / 100 ==
	    2 ? cat(", answered ", alarm$status) : "");
	}

hook Muster::Incidents::describing(info: Muster::IncidentInfo,
    alarm: Muster::Alarm)
	{
	if ( alarm$note == Muster::Sensitive_URL && alarm?$uri && ! alarm?$msg )
		info$summary = request_text(alarm);
	}

hook Muster::notice_policy(info: Muster::IncidentInfo, alarm: Muster::Alarm,
    n: Notice::Info) &priority=10
	{
	if ( alarm$note != Muster::Sensitive_URL || ! alarm?$uri || ! alarm?$rule )
		return;

	n$msg = request_text(alarm);
	n$sub = alarm$rule;

	if ( alarm?$status
	    && alarm$status / 100 == 2
	    && alarm?$severity
	    && alarm$severity != "low" )
		info$noticed_success = T;
	}
