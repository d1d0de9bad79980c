##! The settings of blocking, and its log.

@load base/frameworks/netcontrol
@load ../alarms
@load ../detectors/urls

module Muster;

export {
	redef enum Log::ID += { BLOCK_LOG };

	redef enum Notice::Type += {
		## A block or an unblock has not reached the firewall, and is being retried.
		Block_Failed,
	};

	## The incidents that get their source blocked. Scans are left out because
	## anyone can forge a scan from an address that you depend on.
	option block_notes: set[Notice::Type] = {Sensitive_URL};

	## A source's first block ends this long after its last alarm or probe.
	option block_duration = 1hr;

	## Each further block of a source lasts this many times as long.
	option block_growth = 2.0;

	## The longest that a block grows to.
	option max_block_duration = 7days;

	## A source's earlier blocks are forgotten this long after the last one ended.
	option block_history_timeout = 30days;

	## How often the block command runs again for each block, in case the firewall
	## has lost it.
	option block_refresh_interval = 30min;

	## Addresses that are never blocked.
	option never_block: set[subnet] = {};

	## Whether the site's own hosts may be blocked.
	option block_local_sources = F;

	## The most new blocks in a minute.
	option max_blocks_per_minute = 10;

	## The most blocks at once.
	option max_blocks = 1000;

	## Log what would be blocked, and block nothing.
	option block_dry_run = F;

	## A shell command that the manager runs to place or renew a block, with a prefix
	## and seconds as further arguments. Leave it empty to use other NetControl plugins.
	const block_command = "" &redef;

	## A shell command that lifts a block, with its prefix as a further argument. It
	## must succeed if there is no such block.
	const unblock_command = "" &redef;

	## A shell command that makes many changes at once, and is tried before those two. Its further
	## arguments are "add PREFIX SECONDS" and "delete PREFIX", or one "check PREFIX", at which it
	## ends with 3 if the firewall has lost that block, or "feed FILE" with all entries of *block_feeds*.
	## With *nft_block* it need not be set.
	const batch_command = "" &redef;

	## A file that the manager keeps equal to the active blocks, with a prefix on each line.
	const block_list_file = "" &redef;

	## Files with prefixes to block, such as Spamhaus's DROP. They are read again when they change.
	option block_feeds: set[string] = {};

	## The most entries that are taken from all of them together.
	option max_feed_entries = 100000;

	## The shortest IPv4 prefix that muster.block takes. One of IPv6 may have twice the bits.
	option widest_block = 24;

	## The example for nftables: use it with " add" and " delete".
	const nft_block = "sh " + safe_shell_quote(@DIR + "/nft-block");

	## The same for HAProxy: add its socket, the ACL's file, and "add" or "delete".
	const haproxy_block = "sh " + safe_shell_quote(@DIR + "/haproxy-block");

	## The same for nginx: add a folder that it includes, its pid file, and "add" or "delete".
	const nginx_block = "sh " + safe_shell_quote(@DIR + "/nginx-block");

	## A row of muster_block.log.
	type BlockInfo: record {
		ts: time &log;
		incident: string &log;
		src: addr &log;
		## The address, or the /64 of a remote IPv6 host.
		prefix: subnet &log;
		## "block", "renew", "restore", "end", "refuse", "fail", "recover" or "dry-run".
		action: string &log;
		## For "end": "expired", "unblocked", "covered" by a wider block, "shutdown", "dry-run-over",
		## "too-wide", or the protection that now applies. For "refuse": the alarm's *evidence*,
		## "low-severity", "never-block", "trusted-proxy", "exempt", "local", "unblocked", "covered",
		## "recorded", "too-wide", "policy", "rate-limit" or "table-full". For "fail": the first error.
		## For "recover" and "dry-run": the action that it stands for.
		reason: string &log &optional;
		until: time &log &optional;
		## The operator who gave the command, and the reason that they gave.
		who: string &log &optional;
		why: string &log &optional;
	};

	## The log policy hook of muster_block.log.
	global log_policy_block: Log::PolicyHook;
}

redef Notice::alarmed_types += {Block_Failed};
redef Notice::emailed_types += {Block_Failed};

redef Muster::Files::limits += {
	["Muster::block_duration"] = vector(1.0, 31536000.0),
	["Muster::max_block_duration"] = vector(1.0, 1e9),
	["Muster::block_growth"] = vector(1.0, 1000.0),
	["Muster::block_refresh_interval"] = vector(1.0, 1e9),
	["Muster::widest_block"] = vector(8.0, 32.0),
	["Muster::max_blocks"] = vector(1.0, 1e6),
	["Muster::max_blocks_per_minute"] = vector(1.0, 1e9),
};

hook Muster::Files::checking_options(found: vector of Muster::Files::Problem)
	{
	if ( ( block_command == "" ) != ( unblock_command == "" ) )
		found += Muster::Files::Problem($place="Muster::block_command", $text="set both Muster::block_command and Muster::unblock_command; neither is run until then");

	if ( |block_feeds| > 0 && block_command == "" && block_list_file == "" )
		found += Muster::Files::Problem($place="Muster::block_feeds", $text="Muster::block_feeds reaches no NetControl plugin; set Muster::block_command or Muster::block_list_file");

	if ( "sudo " in block_command && nft_block in block_command )
		found += Muster::Files::Problem($place="Muster::block_command", $text="Muster::block_command gives sudo a script that Zeek's user can change, which makes that user root; run a copy that only root can write");
	}

event zeek_init() &priority=5
	{
	Log::create_stream(BLOCK_LOG, Log::Stream($columns=BlockInfo,
	    $path="muster_block", $policy=log_policy_block));
	}
