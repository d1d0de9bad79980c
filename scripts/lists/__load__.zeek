##! Another load path for the framework.

@load ../alarms
