##! When the wall clock steps back, Zeek's own stands still until the other has caught up, and
##! so does every timer. A pulse from outside then moves it on, a little slower than real time.

@load base/frameworks/input
@load ./node

module Muster::Runtime;

export {
	## False where the clock is that of a trace.
	const has_pulse = T &redef;
}

type Pulse: record {
	text: string;
};

# The pulses end when this file has gone, or their reader. Zeek's children ignore SIGPIPE.
const pulse_file = "muster-pulse";

event Muster::Runtime::pulse(description: Input::EventDescription,
    tpe: Input::Event, text: string)
	{
	if ( network_time() - current_time() > 1sec )
		set_network_time(network_time() + 0.4sec);
	}

# This reader waits for its command without any timer, and passes on 4 KiB at a time.
event zeek_init()
	{
	if ( ! has_pulse
	    || reading_traces()
	    || is_guest()
	    || ( clustered ? is_worker : ! reading_live_traffic() ) )
		return;

	close(open(pulse_file));
	Input::add_event(Input::EventDescription($name=pulse_file,
	    $reader=Input::READER_RAW, $fields=Pulse, $want_record=F, $ev=pulse,
	    $source=fmt(
	    "while [ -e %s ] && sleep 0.5 && printf '%%4095s\\n' ''; do :; done |",
	    pulse_file)));
	}

event zeek_done() &priority=1000
	{
	if ( file_size(pulse_file) == 0 && ! is_guest() )
		unlink(pulse_file);
	}
