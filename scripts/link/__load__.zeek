@load ./link
