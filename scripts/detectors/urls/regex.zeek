##! The regular expressions of rules.

module Muster::URLs;

const plain_text = /[a-zA-Z0-9_\/=&~%@-]+/;
const regex_token = plain_text | /\\x[0-9a-fA-F]{2}|\\[0-7]{1,3}|\\.|\[\^?([^\]\\]|\\.|\[:[a-z]+:\])+\]|\{[0-9,]+\}|./;

function compile_regex(regex: string): pattern
	{
	return string_to_pattern(string_cat("(?i:(?s:", regex, "))"), F);
	}
