##! Handlers in the group "Muster::watched" run for all traffic, but only while some message is watched.

@load base/protocols/http
@load ../runtime

module Muster::Web;

export {
	redef record HTTP::Info += {
		## Whether the headers that tell a browser would be here. Most logs lack them.
		muster_shows_browsers: bool &default=F;
	};

	redef record HTTP::State += {
		## Set to have all further requests and replies of the connection go to the hooks.
		muster_is_notable: bool &optional;
	};

	## Watches the request or the reply that has just begun, up to the start of its body.
	global watch: function(c: connection, is_orig: bool);
}

const watched_events = "Muster::watched";

# By uid and side.
global watched: set[string, bool];

function unwatch(uid: string, is_orig: bool)
	{
	delete watched[uid, is_orig];

	if ( |watched| == 0 )
		disable_event_group(watched_events);
	}

hook end_watches(c: connection)
	{
	unwatch(c$uid, T);
	unwatch(c$uid, F);
	}

function watch(c: connection, is_orig: bool)
	{
	if ( |watched| == 0 )
		enable_event_group(watched_events);

	add watched[c$uid, is_orig];
	c$http$muster_shows_browsers = c$http$muster_shows_browsers || is_orig;
	c$http_state$muster_is_notable = T;
	Conn::register_removal_hook(c, end_watches);
	}

event file_sniff(f: fa_file, meta: fa_metadata) &priority=-5
    &group="Muster::watched"
	{
	if ( f?$http && [f$http$uid, f$is_orig] in watched )
		unwatch(f$http$uid, f$is_orig);
	}

event http_message_done(c: connection, is_orig: bool, stat: http_message_stat)
    &priority=-5 &group="Muster::watched"
	{
	if ( [c$uid, is_orig] in watched )
		unwatch(c$uid, is_orig);
	}

event zeek_init()
	{
	disable_event_group(watched_events);
	}
