"""The flags of each command, apart from the commands, whose libraries may be missing."""
