##! On the manager: finds out whether the store is safe to open.

module Muster::State;

# A script cannot read a command's output at once, but it can see a file appear.
const check_command = "mkdir -p \"$(dirname \"$MUSTER_STORE\")\" 2>/dev/null\n"
    + "case $(unset CLUSTER_NODE ZEEK_ZAM; timeout 60 \"$zeek\" -b \"$script\" 2>&1) in\n"
    + "*'not a database'* | *malformed*) found=damaged ;;\n"
    + "*locked* | *busy*) found=locked ;;\n"
    + "*newer) found=newer ;;\n"
    + "*sound) found=sound ;;\n"
    + "*) exit ;;\n"
    + "esac\n"
    + "touch \"muster-store.$found\"\n";

# Returns "sound", "damaged", "locked", "newer" or "unwritable".
function check_store(store: string, format: count): string
	{
	piped_exec(fmt(
	    "export MUSTER_STORE=%s MUSTER_FORMAT=%d; zeek=%s script=%s\n%s",
	    safe_shell_quote(store), format, safe_shell_quote(zeek_args()[0]),
	    safe_shell_quote(@DIR
	    + "/read-all.zeek"), check_command), "");

	for ( _, found in vector("sound", "damaged", "locked", "newer") )
		if ( file_size("muster-store." + found) >= 0
		    && unlink("muster-store." + found) )
			return found;

	return "unwritable";
	}

# Not with rename(), since an error in zeek_init ends Zeek.
function set_aside(store: string)
	{
	local aside = store + strftime(".damaged-%Y-%m-%d-%H-%M-%S", current_time());

	for ( _, suffix in vector("-wal", "-shm", "") )
		if ( file_size(store + suffix) >= 0 )
			piped_exec(fmt("mv %s %s", safe_shell_quote(store + suffix),
			    safe_shell_quote(aside + suffix)), "");
	}
