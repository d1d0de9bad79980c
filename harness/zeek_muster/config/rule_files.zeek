##! Tells the harness what is wrong with the rule and exemption files.

@load ./answer

module MusterHarness;

export {
	## The notices and detectors of a site's scripts, which are not loaded here.
	const site_names: set[string] = {} &redef;
}

hook Muster::Files::naming_rules(contents: Muster::Files::Contents, names: set[
    string])
	{
	for ( name in site_names )
		add names[to_lower(name)];
	}

event MusterHarness::list_problems()
	{
	answer(Muster::Files::problems());

	if ( ! reading_traces() )
		terminate();
	}

hook Muster::Files::activated(contents: Muster::Files::Contents)
	{
	schedule 0sec { MusterHarness::list_problems() };
	}
