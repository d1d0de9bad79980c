##! Finds the literal text that any match of a rule must contain.

@load ./regex
@load ./rules

module Muster::URLs;

# Paraglob gives these a meaning, or the first pass sees them spelled otherwise.
const unfit_for_needle = /[\]\[*?\\ +:\x00-\x1f\x7f-\xff]+/;
const max_needle_length = 64;
const few_rules = 8;

function longest_needle(text: string): string
	{
	local longest = "";

	for ( _, piece in split_string(text, unfit_for_needle) )
		if ( |piece| > |longest| )
			longest = piece;

	return longest[:max_needle_length];
	}

# The text of each alternative, with "**" for groups and anything optional.
function literal_texts(regex: string): vector of string
	{
	local texts: vector of string = vector();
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
			texts += literal;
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

	texts += literal;
	return texts;
	}

# The longest piece of the text, unless many rules have it and fewer have another.
function rarest_needle(text: string, uses: table[string] of count): string
	{
	local rarest = longest_needle(text);

	if ( rarest !in uses || uses[rarest] < few_rules )
		return rarest;

	for ( _, piece in split_string(text, unfit_for_needle) )
		{
		local needle = piece[:max_needle_length];

		if ( |needle| >= 4
		    && rarest in uses
		    && ( needle !in uses || uses[needle] < uses[rarest] ) )
			rarest = needle;
		}

	return rarest;
	}

# *uses* counts the regular expressions that have each needle so far.
function choose_needles(rule: Rule, uses: table[string] of count)
	{
	if ( rule$how != "regex" )
		{
		rule$needles = vector(longest_needle(rule$value));
		return;
		}

	rule$needles = vector();

	for ( _, text in literal_texts(rule$value) )
		rule$needles += rarest_needle(text, uses);
	}
