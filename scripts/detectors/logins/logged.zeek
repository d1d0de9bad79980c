##! On the manager: the logins that an access log shows. It has no password and no body.

@load ./forms

module Muster::Logins;

# The follower's name for a user whose credentials a log shows, but not who it is.
const hidden_user = "?";

hook Muster::Web::request_logged(c: connection)
	{
	local info = c$http;

	if ( info$method != "POST" && ! info?$username && query_login !in info$uri )
		return;

	local path = split_string1(info$uri[:1024], /\?/)[0];
	local login = Muster::Login($protocol="http", $succeeded=is_accepted(
	    info$status_code));

	if ( query_login in info$uri
	    || ( info$method == "POST" && ( path in failure_statuses || /\/wp-login\.php$/ in path ) ) )
		{
		if ( ! read_status(info, "", login) )
			return;

		# No device repeats a stale password to a form.
		login$protocol = "web";
		login$gap = Muster::guessing_window;
		}
	else if ( info?$username && ( info$status_code == 401 || login$succeeded ) )
		{
		login$account = info$username == hidden_user ? "" : info$username;
		login$realm = realm_of(info);
		}
	else
		return;

	login$about = Muster::alarm_for(Muster::Password_Guessing, c);

	hook Muster::login_seen(login);
	}
