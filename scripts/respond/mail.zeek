##! On the manager: what a mail says of its source's block.

@load ./policy

module Muster::Respond;

const refusal_words = table(["local"] =
    "it is local, and Muster::block_local_sources is not set", ["never-block"] =
    "it is in Muster::never_block", ["trusted-proxy"] =
    "it is in Muster::trusted_proxies", ["exempt"] =
    "it is exempt from blocks", ["unblocked"] =
    "an operator has lifted its block", ["rate-limit"] =
    "Muster::max_blocks_per_minute was reached", ["table-full"] =
    "Muster::max_blocks was reached", ["policy"] =
    "NetControl::rule_policy refused", ["low-severity"] =
    "its requests are of low severity", ["recorded"] =
    "its traffic is not of now")
    &default="someone else may have sent this in its name";

function block_text(src: addr, incident: string): string
	{
	local own = Muster::Runtime::source_prefix(src);
	local prefix = cat(own) in blocks ? cat(own) : cover_of(own);

	if ( prefix in blocks )
		return blocks[prefix]$dry_run ? "no, since this is a dry run" : fmt("yes, as %s until %s; zeekctl muster.blocks shows whether the firewall has it",
		    prefix, strftime("%F %T %Z", blocks[prefix]$until));

	if ( incident in offenders )
		for ( reason in offenders[incident]$refusals )
			return "no, since " + refusal_words[reason];

	return "no, since its kind is not in Muster::block_notes";
	}

redef Muster::Delivery::block_text = block_text;
