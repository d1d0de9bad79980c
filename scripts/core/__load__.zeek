##! The framework. A detector raises an alarm (main.zeek), or counts a source's failures until
##! they are too many (counting/). delivery/ carries each alarm to its log over link/, and on the
##! way incidents/ adds it to its source's incident and decides what is urgent. state/ keeps all
##! that through restarts. files/ and control/ take the operator's files and commands, web/ and
##! clients/ tell detectors what was asked for and by whom, and runtime/ has what all of them share.

@load ./delivery
@load ./incidents
@load ./files
@load ./control
@load ./web
@load ./counting
@load ./notices
