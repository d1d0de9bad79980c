##! Another load path for the runtime and the link.

@load ../link
