##! The setting and the notice of the state store.

@load ../main
@load ../runtime

module Muster;

export {
	redef enum Notice::Type += {
		## The state store cannot be used. Detection goes on without it.
		State_Not_Kept,
	};

	## The directory in which the manager keeps incidents and blocks across
	## restarts. The ZeekControl plugin sets it. If it is empty, nothing is kept.
	const state_dir = "" &redef;
}
