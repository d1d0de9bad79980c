##! The plugin puts a request in the manager's directory, and waits for the reply
##! beside it. So only those who may run zeekctl can give commands.

@load base/frameworks/input
@load ../delivery

module Muster::Control;

export {
	type Request: record {
		id: string;
		command: string;
		## After this time the plugin no longer waits, and the command must not run.
		deadline: time;
		who: string;
		why: string &default="";
		prefix: subnet &optional;
		duration: interval &optional;
		prefixes: vector of subnet &optional;
		incident: string &optional;
	};

	## Each command adds the field for its result.
	type Reply: record {
		id: string;
		## Why the command did nothing.
		error: string &optional;
		## The command writes a reply of its own, when it is done.
		comes_later: bool &optional;
	};

	## Breaks if it has handled the request.
	global handle: hook(request: Request, reply: Reply);
}

type Line: record {
	text: string;
};

const request_file = "muster-request.json";
const taken_file = "muster-request.taken";
const reply_file = "muster-reply.json";

function log_command(request: Request, target: string)
	{
	local row = Muster::OperatorInfo($ts=current_time(), $who=request$who,
	    $action=request$command, $target=target);

	if ( request?$duration )
		row$until = current_time() + request$duration;

	if ( request$why != "" )
		row$why = request$why;

	hook Muster::Delivery::log_operation(row);
	}

event Muster::Control::request_read(description: Input::EventDescription,
    tpe: Input::Event, text: string)
	{
	local parsed = from_json(text, Request);

	Input::remove(description$name);

	if ( ! parsed$valid || ( parsed$v as Request )$deadline < current_time() )
		return;

	local request = parsed$v as Request;
	local reply = Reply($id=request$id);

	if ( hook handle(request, reply) )
		reply$error = "blocking is not loaded; add '@load muster/respond' to local.zeek and deploy";

	Muster::State::commit();

	if ( ! reply?$comes_later )
		Muster::Runtime::replace_file(reply_file, to_json(reply));
	}

event zeek_init()
	{
	Muster::Runtime::switch_events("Muster::commands", Muster::status_file != "");
	}

hook Muster::Runtime::tick() &group="Muster::commands"
	{
	if ( ! zeek_is_terminating()
	    && file_size(request_file) > 0
	    && rename(request_file, taken_file) )
		Input::add_event(Input::EventDescription($source=taken_file,
		    $name="muster-request:" + Muster::Runtime::new_id(),
		    $reader=Input::READER_RAW, $fields=Line, $want_record=F,
		    $ev=Muster::Control::request_read));
	}
