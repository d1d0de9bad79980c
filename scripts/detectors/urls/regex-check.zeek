##! Finds what is wrong with a regular expression. Zeek itself
##! would take a broken one for a pattern that matches everything.

@load ./regex

module Muster::URLs;

const max_regex_length = 1000;

# Counted repeats are written out when a pattern is compiled.
const max_expanded_length = 4000;

const filler = string_fill(max_expanded_length + 2, "x")[: -1];
const innermost = /\([^(){}]*\)([*+?]*\{[0-9,]+\})?|[^(){}]\{[0-9,]+\}/;

const unknown_escape = /^([^\\]|\\.)*\\([c-eg-mo-qsuwyzA-Zb]|[1-9])/;

# An escaped character, or a class.
const one_character = /\\x[0-9a-fA-F]{2}|\\.|\[\^([^\]\\]|\\.|\[:[a-z]+:\])+\]|\[([^\]\\^]|\\.|\[:[a-z]+:\])([^\]\\]|\\.|\[:[a-z]+:\])*\]/;
const counted_repeat = /\{[0-9]{1,4}(,[0-9]{0,4})?\}/;

# These apply to an outline, which has "x" for each of those characters and "+" for each counted repeat.
const mistakes: table[pattern] of string = {
	[/.*\(\?.*/] =
	    "'(?' is not supported; use plain brackets, as case never matters",
	[/([*+?]|.*\|[*+?]|.*\([*+]).*/] = "a repeat has nothing before it; write \\*, \\+ or \\? for the character itself",
	[/\|.*|.*\||.*[(|][|)].*/] =
	    "an alternative is empty; use ? to make something optional",
	[/.*[{}].*/] = "a { or } is no valid repeat; write one like {2,5}, or \\{ for the character itself",
	[/.*[\[\\"].*/] = "a [, \\ or \" is stray or never closed; put \\ before it for the character itself",
};

# Writes out the counted repeats and drops the round brackets, from the inside out.
function expanded(outline: string): string
	{
	while ( innermost in outline && |outline| <= max_expanded_length )
		{
		local found = match_pattern(outline, innermost);
		local parts = split_string(rstrip(found$str, ",}"), /[{]/);
		local times = |parts| == 1 ? 1 : max_count(1, to_count(sub(parts[1], /.*,/,
		    "")));

		outline = outline[: found$off - 1] + filler[: |gsub(parts[0], /[()]/, "")| *
		    times] + outline[found$off - 1 + |found$str| :];
		}

	return outline;
	}

function regex_problem(regex: string): string
	{
	if ( |regex| > max_regex_length )
		return fmt("it is over %d bytes; split the rule", max_regex_length);

	if ( unknown_escape in regex )
		return "escapes like \\d, \\w, \\s and \\b are not supported; write a class like [0-9]";

	local outline = gsub(regex, one_character, "x");
	local found = mistakes[gsub(outline, counted_repeat, "+")];

	if ( |found| > 0 )
		return found[0];

	if ( /\}[*+?]*\{/ in outline || |expanded(outline)| > max_expanded_length )
		return "its counted repeats are too large, or repeat one another; use + or * instead";

	if ( /[()]/ in expanded(outline) )
		return "its round brackets do not pair up; write \\( or \\) for the character itself";

	# A pattern that has failed to compile matches without its first letter.
	return /[\[,]/ in regex && compile_regex(string_cat("x(", regex, ")")) in "y" ? "a class or a repeat in it is not valid; write them like [a-z0-9] and {2,5}"
	    : "";
	}
