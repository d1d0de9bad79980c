##! On the manager: finds out whether the store is safe to open.

@load base/utils/exec

module Muster::State;

# It prints "sound", "damaged", "locked", "newer" or "unwritable".
function check_command(store: string, format: count): string
	{
	return fmt("export MUSTER_STORE=%s MUSTER_FORMAT=%d; zeek=%s script=%s\n",
	    safe_shell_quote(store), format, safe_shell_quote(zeek_args()[0]),
	    safe_shell_quote(@DIR
	    + "/read-all.zeek")) + "mkdir -p \"$(dirname \"$MUSTER_STORE\")\" 2>/dev/null\n" + "case $(unset CLUSTER_NODE ZEEK_ZAM; timeout 60 \"$zeek\" -b \"$script\" 2>&1) in\n" + "(*'not a database'* | *malformed*) echo damaged ;;\n" + "(*locked* | *busy*) echo locked ;;\n" + "(*newer) echo newer ;;\n" + "(*sound) echo sound ;;\n" + "(*) echo unwritable ;;\n" + "esac\n";
	}

# A script cannot read a command's output at once, but it can see a file appear.
function check_store(store: string, format: count): string
	{
	local answer = fmt("muster-store.%d.", getpid());

	piped_exec(fmt("touch %s$(%s)", answer, check_command(store, format)), "");

	for ( _, found in vector("sound", "damaged", "locked", "newer", "unwritable") )
		if ( file_size(answer + found) >= 0 && unlink(answer + found) )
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
