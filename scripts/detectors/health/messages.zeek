##! What workers tell the manager. Time is cut into periods. Each worker looks at
##! the first connections of a period only, and the manager compares what they saw.

@load ./main

module Muster::Health;

# For zeekctl muster.status and zeek-muster stress. Totals since the node started.
redef record Muster::Delivery::Report += {
	packets: count &default=0;
	dropped: count &default=0;
	content_gaps: count &default=0;
};

# What one worker saw in one period.
type Sample: record {
	node: string;
	period: count;
	# Workers with the same feed are meant to share its load. Empty for a file.
	feed: string;
	capturing_since: time;
	first_connection: time &optional;
	packets: count &default=0;
	connections: count &default=0;

	# The rest is about the sampled connections alone.
	sampled: count &default=0;
	tunnelled: count &default=0;
	# How many a balancer could have told apart.
	separable: count &default=0;
	first_packets: set[count] &default=set();
	tcp: count &default=0;
	# The senders of those TCP connections that came out of an untrusted tunnel.
	tunnel_senders: vector of string &default=vector();
	two_sided: count &default=0;
	one_sided: set[count] &default=set();
};

const health_period = 15sec;

global sample_sent: event(sample: Sample) &is_used;
global sample_taken: hook(sample: Sample) &is_used;

function period_at(ts: time): count &is_used
	{
	return double_to_count(floor(time_to_double(ts) / |health_period|));
	}
