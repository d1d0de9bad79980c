##! Which detector each type of notice belongs to.

@load ../main

module Muster::Runtime;

function own_name(note: Notice::Type): string
	{
	return to_lower(cat(note));
	}

export {
	## The registered name, or else the note's own, in lower case.
	global detector_of: table[Notice::Type] of string &default_insert=own_name;

	## By detector: a wider one, whose exemptions cover it too.
	const part_of: table[string] of string = {} &default="" &redef;
}

function Muster::register_detector(name: string, notes: set[Notice::Type])
	{
	for ( note in notes )
		detector_of[note] = to_lower(name);
	}
