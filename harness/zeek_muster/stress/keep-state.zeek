##! As under zeekctl, the manager keeps its state.

redef Muster::state_dir = "muster-state";
