##! Whatever a site's scripts ask for, a test run sends no mail, blocks nobody,
##! leaves the site's state alone, and keeps plain logs in its own directory.

module MusterHarness;

redef Notice::sendmail = "true";
redef Notice::mail_dest = "";
redef Log::default_writer = Log::WRITER_ASCII;
redef Log::default_rotation_interval = 0secs;
redef Log::default_rotation_postprocessor_cmd = "";
redef Log::default_logdir = "";
redef LogAscii::use_json = F;
redef LogAscii::gzip_level = 0;

@ifdef ( Muster::state_dir )
redef Muster::state_dir = Muster::state_dir == "" ? "" : "muster-state";
@endif

@ifdef ( Muster::webhook_url )
redef Muster::webhook_url = "";
@endif

@ifdef ( Muster::block_dry_run )
redef Muster::block_dry_run = T;
@endif

@ifdef ( NetControl::rule_policy )
hook NetControl::rule_policy(r: NetControl::Rule) &priority=1000000
	{
@ifdef ( Muster::block_dry_run )
	if ( ! Muster::block_dry_run )
		return;
@endif

	break;
	}
@endif

function leaves_directory(filter: Log::Filter): bool
	{
	return filter$writer != Log::WRITER_ASCII
	    || filter$interv > 0secs
	    || filter?$postprocessor
	    || ( filter?$path && "/" in filter$path );
	}

event zeek_init() &priority=-999
	{
	for ( id in copy(Log::active_streams) )
		for ( name in copy(Log::get_filter_names(id)) )
			if ( leaves_directory(Log::get_filter(id, name)) )
				{
				Log::remove_filter(id, name);

				if ( name == "default" )
					Log::add_default_filter(id);
				}
	}
