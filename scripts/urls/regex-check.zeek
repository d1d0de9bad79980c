##! Finds what is wrong with a regular expression. Zeek itself
##! would take a broken one for a pattern that matches everything.

@load ./regex

module Muster::URLs;

const max_regex_length = 1000;

# Counted repeats are expanded when a pattern is compiled.
const max_regex_expansion = 2000;
const max_expanded_length = 4000;

function repeat_problem(token: string): string
	{
	local bounds = split_string(token[1 : -1], /,/);

	if ( token != /\{[0-9]{1,4}(,[0-9]{0,4})?\}/
	    || ( |bounds| == 2 && bounds[1] != "" && to_count(bounds[0]) > to_count(bounds[1]) ) )
		return fmt("'%s' is no valid repeat; write one like {2,5}", token);

	return "";
	}

function token_problem(token: string, previous: string): string
	{
	local follows_nothing = previous == /[(|]?/;

	if ( token == "?" && previous == "(" )
		return "'(?' is not supported; use plain brackets, as case never matters";

	if ( token == /[*+?]|\{.+/ && follows_nothing )
		return fmt("'%s' has nothing to repeat; write \\%s for the character itself",
		    token, token[0]);

	if ( token == /[|)]/ && follows_nothing )
		return "an alternative is empty; use ? to make something optional";

	if ( token == /[\[{}\\"]|\[\^\]/ )
		return fmt("'%s' is stray or never closed; write \\%s for the character itself",
		    token[0], token[0]);

	if ( token == /(\[([^\\]|\\.)*)?\\([c-eg-mo-qsuwyzA-Zb]|[1-9]).*/ )
		return "escapes like \\d, \\w, \\s and \\b are not supported; write a class like [0-9]";

	return token[0] == "{" ? repeat_problem(token) : "";
	}

function repeats_in(token: string): count
	{
	return max_count(1, to_count(find_last(rstrip(token, ",}"), /[{,][0-9]+/)[1
	    :]));
	}

# The characters and operators of a valid expression once its counted repeats are written out.
function expanded_length(regex: string): count
	{
	local open_groups = vector(0);
	local last = 0;

	for ( _, token in find_all_ordered(regex, regex_token, 0) )
		if ( token == "(" )
			open_groups += 0;
		else if ( token == ")" )
			{
			last = open_groups[|open_groups| - 1];
			open_groups[-1 :] = vector();
			open_groups[|open_groups| - 1] += last;
			}
		else if ( token[0] == "{" )
			{
			open_groups[|open_groups| - 1] += last * ( repeats_in(token) - 1 );
			last = last * repeats_in(token);
			}
		else
			{
			open_groups[|open_groups| - 1] += token == plain_text ? |token| : 1;
			last = token == /[*+?]/ ? last + 1 : 1;
			}

	return open_groups[0];
	}

function regex_problem(regex: string): string
	{
	if ( |regex| > max_regex_length )
		return fmt("it is over %d bytes; split the rule", max_regex_length);

	local previous = "";
	local depth = +0;
	local expansion = 1;

	for ( _, token in find_all_ordered(regex, regex_token, 0) )
		{
		local problem = token == plain_text ? "" : token_problem(token, previous);

		if ( problem != "" )
			return problem;

		if ( token[0] == "{" )
			expansion = expansion * repeats_in(token);

		if ( expansion > max_regex_expansion )
			return "its counted repeats are too large; use + or * instead";

		depth += token == "(" ? +1 : token == ")" ? -1 : +0;
		previous = token;

		if ( depth < 0 )
			break;
		}

	if ( depth != 0 )
		return "its round brackets do not pair up; write \\( or \\) for the character itself";

	if ( previous == "|" )
		return token_problem("|", previous);

	if ( "{" in regex && expanded_length(regex) > max_expanded_length )
		return "its counted repeats are too large; use + or * instead";

	# Only classes are left to go wrong. A pattern that failed matches without its first letter.
	if ( "[" in regex && compile_regex(string_cat("x(", regex, ")")) in "y" )
		return "a class in it is not valid; write ranges like [a-z0-9]";

	return "";
	}
