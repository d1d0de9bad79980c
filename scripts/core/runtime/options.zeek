##! For a script that derives something from options, which may change at run time.

module Muster::Runtime;

export {
	## Calls *apply* now, and again after any of these options has changed.
	global follow_options: function(names: vector of string, apply: function());
}

global followers: table[string] of vector of function()
    &default_insert=vector();

# A change handler runs before the option has its new value.
event Muster::Runtime::option_changed(name: string)
	{
	for ( _, apply in followers[name] )
		apply();
	}

function option_changing(name: string, value: any): any
	{
	event option_changed(name);
	return value;
	}

function follow_options(names: vector of string, apply: function())
	{
	for ( _, name in names )
		{
		if ( name !in followers )
			Option::set_change_handler(name, option_changing);

		followers[name] += apply;
		}

	apply();
	}
