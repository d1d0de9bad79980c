##! The settings of blocking, and its log.

@load base/frameworks/netcontrol
@load ../alarms
@load ../urls

module Muster;

export {
	redef enum Log::ID += { BLOCK_LOG };

	## The incidents that get their source blocked. Scans are left out because
	## anyone can forge a scan from an address that you depend on.
	option block_notes: set[Notice::Type] = {Sensitive_URL};

	## A block ends this long after its source's last alarm or probe.
	option block_duration = 1hr;

	## Addresses that are never blocked.
	option never_block: set[subnet] = {};

	## Whether the site's own hosts may be blocked.
	option block_local_sources = F;

	## New blocks a minute, and active blocks at once.
	option max_blocks_per_minute = 10;
	option max_blocks = 1000;

	## Log what would be blocked, and block nothing.
	option block_dry_run = F;

	## Shell commands that the manager runs. Both get a prefix as a further
	## argument, and the first also the block's seconds. It is run again to renew.
	## Leave them empty to use other NetControl plugins.
	const block_command = "" &redef;
	const unblock_command = "" &redef;

	## The example for nftables: use it with " add" and " delete".
	const nft_block = "sh " + safe_shell_quote(@DIR + "/nft-block");

	## A row of muster_block.log.
	type BlockInfo: record {
		ts: time &log;
		incident: string &log;
		src: addr &log;
		## The address, or the /64 of an IPv6 source.
		prefix: subnet &log;
		## "block", "renew", "end", "refuse", "fail" or "dry-run".
		action: string &log;
		reason: string &log &optional;
		until: time &log &optional;
	};

	global log_policy_block: Log::PolicyHook;
}

event zeek_init() &priority=5
	{
	Log::create_stream(BLOCK_LOG, Log::Stream($columns=BlockInfo,
	    $path="muster_block", $policy=log_policy_block));
	}
