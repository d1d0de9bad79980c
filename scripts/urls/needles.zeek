##! Finds the literal text that any match of a rule must contain.

@load ./regex

module Muster::URLs;

# Paraglob gives these a meaning, or the first pass sees them spelled otherwise.
const unfit_for_needle = /[\]\[*?\\ +:\x00-\x1f\x7f-\xff]+/;
const max_needle_length = 64;

function longest_needle(text: string): string
	{
	if ( unfit_for_needle !in text )
		return text[:max_needle_length];

	local longest = "";

	for ( _, piece in split_string(text, unfit_for_needle) )
		if ( |piece| > |longest| )
			longest = piece;

	return longest[:max_needle_length];
	}

# One needle per alternative. Groups and anything optional are left out.
function regex_needles(regex: string): vector of string
	{
	local needles: vector of string = vector();
	local literal = "";
	local depth = 0;

	for ( _, token in find_all_ordered(regex, regex_token, 0) )
		{
		if ( token == "(" )
			++depth;

		if ( depth > 0 )
			{
			literal += "**";

			if ( token == ")" )
				--depth;
			}
		else if ( token == "|" )
			{
			needles += longest_needle(literal);
			literal = "";
			}
		else if ( token == /[*?]|\{.*/ )
			literal = literal[: -1] + "**";
		else if ( token == /\\[^a-zA-Z0-9]/ )
			literal += token[1];
		else if ( token == plain_text )
			literal += to_lower(token);
		else
			literal += "**";
		}

	needles += longest_needle(literal);
	return needles;
	}
