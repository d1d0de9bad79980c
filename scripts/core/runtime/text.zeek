##! Wording that several notices share.

module Muster::Runtime;

export {
	## Returns: Such as "1 host" or "2 hosts".
	global plural: function(number: count, noun: string): string;
}

function plural(number: count, noun: string): string
	{
	return fmt("%d %s%s", number, noun, number == 1 ? "" : "s");
	}
