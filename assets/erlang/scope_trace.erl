%% The traced trial: the VM's tracing is turned on in every node, and what it saw is sent as one timeline.
%%
%% Each node has a controller, which is this module's process, and a tracer (scope_tracer). Tracing begins with the
%% first timed span, and goes on between spans so that no process's state is lost.
-module(scope_trace).
-export([is_wanted/0, start/0, budget/2, span/2, report/0]).
-export_type([findings/0]).

%% For all nodes together. A message takes about four.
-define(MOST_EVENTS, 250000).
%% The tracer is kept from running until it has this much to do, so that a short trial is not interrupted.
-define(HELD_EVENTS, 60000).
-define(HELD_BYTES, (64 bsl 20)).
%% Many schedulers can outrun the one tracer, whose mailbox holds a copy of every message.
-define(MOST_TRACER_BYTES, (256 bsl 20)).
-define(CLIENTS_BUDGET_NS, 10000000).
-define(CHECK_MS, 10).
-define(MOST_MAILBOXES, 100000).
-define(FLAGS, [send, 'receive', procs, running, monotonic_timestamp]).
-define(OWN_MODULES, [scope_trace, scope_tracer, scope_channel, scope_node, scope_tree]).

%% What one node saw. Times are on the system's clock, which the nodes share.
-type findings() :: #{events := [scope_tracer:event()], cut := integer() | never, resolution := non_neg_integer(),
                      schedulers := pos_integer(), living := #{pid() => scope_labels:process()}}.

-spec is_wanted() -> boolean().
is_wanted() ->
    init:get_argument(?MODULE) =/= error.

%% Starts this node's controller and tracer, before scope_tree would take them for the workload's.
-spec start() -> ok.
start() ->
    Tracer = scope_tracer:start(),
    ok = code:ensure_modules_loaded([scope_labels]),
    true = register(?MODULE, spawn_opt(fun() -> control(Tracer) end, [link, {priority, max}])),
    ok.

%% One call makes a better picture than many. Clients need a while to get in each other's way.
-spec budget(non_neg_integer(), map()) -> non_neg_integer().
budget(Budget, #{clients := Count}) when is_integer(Count) -> min(Budget, ?CLIENTS_BUDGET_NS);
budget(Budget, _) -> min(Budget, 1).

%% Runs Measure as a part of the timeline.
-spec span(atom(), fun(() -> Result)) -> Result.
span(Phase, Measure) ->
    case whereis(?MODULE) of
        undefined ->
            Measure();
        _ ->
            Earlier = spans(),
            _ = Earlier =:= [] andalso ask_all({trace, ?MOST_EVENTS div length(traced_nodes())}),
            Offset = clock_offset(),
            Opened = erlang:monotonic_time(nanosecond),
            Result = Measure(),
            Closed = erlang:monotonic_time(nanosecond),
            put(?MODULE, Earlier ++ [{Phase, Opened + Offset, Closed + Offset}]),
            Result
    end.

%% Ends tracing, and sends the timeline. Call it in the process that ran the spans.
-spec report() -> ok.
report() ->
    case spans() of
        [] -> ok;
        Spans -> scope_channel:tell(#{timeline => scope_lanes:timeline(self(), Spans, ask_all(finish))})
    end.

-spec spans() -> [scope_lanes:span()].
spans() ->
    case get(?MODULE) of undefined -> []; Spans -> Spans end.

%% The workload's own node is last, so that it does not trace the questions to the others.
-spec traced_nodes() -> [node()].
traced_nodes() ->
    scope_cluster:peers() ++ [node()].

-spec ask_all({trace, pos_integer()} | finish) -> [term()].
ask_all(Request) ->
    [begin
         Tag = monitor(process, {?MODULE, Node}),
         {?MODULE, Node} ! {Request, self(), Tag},
         receive
             {Tag, Reply} -> demonitor(Tag, [flush]), Reply;
             {'DOWN', Tag, _, _, _} -> scope_node:fail("~ts was lost while it was traced", [Node])
         end
     end || Node <- traced_nodes()].

%% What to add to this node's monotonic time. A delay between the two readings only makes the difference larger.
-spec clock_offset() -> integer().
clock_offset() ->
    lists:min([begin Own = erlang:monotonic_time(nanosecond), os:system_time(nanosecond) - Own end
               || _ <- lists:seq(1, 10)]).

-spec control(pid()) -> ok.
control(Tracer) ->
    receive {{trace, Most}, Caller, Tag} -> ok end,
    Schedulers = running_schedulers(),
    Offset = clock_offset(),
    Processes = processes(),
    Ours = [Pid || Pid <- Processes, Pid =/= Caller,
                   {_, {Module, _, _}} <- [process_info(Pid, current_function)], lists:member(Module, ?OWN_MODULES)],
    Unmatched = maps:from_list([{Pid, Count} || Pid <- lists:sublist(Processes, ?MOST_MAILBOXES),
                                                [{_, waiting}, {_, Count}] <- [process_info(Pid, [status, message_queue_len])],
                                                Count > 0]),
    Tracer ! {limit, Most, Offset},
    true = erlang:suspend_process(Tracer),
    %% The sender tells a timer's message and a port's from a process's. OTP 25's Dialyzer refuses a direct call.
    _ = erlang:apply(erlang, trace_pattern,
                     ['receive', [{['$1', '$2', '_'], [], [{message, {{'$1', '$2'}}}]}], []]),
    _ = erlang:trace(processes, true, [{tracer, Tracer} | ?FLAGS]),
    _ = [erlang:trace(Pid, false, ?FLAGS) || Pid <- [self(), Tracer | Ours]],
    Memory = erlang:memory(total),
    Caller ! {Tag, ok},
    hold(Tracer, Memory),
    Cut = watch(Tracer),
    _ = erlang:trace(processes, false, ?FLAGS),
    receive {finish, _, LastTag} -> ok end,
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, all, Delivered} -> ok end,
    #{events := Events, cut := Full} = Found = scope_tracer:finish(Tracer),
    Living = [{Pid, scope_labels:process(Pid, maps:get(Pid, Unmatched, 0))}
              || Pid <- lists:usort([Pid || {_, Pid, _} <- Events]), is_process_alive(Pid)],
    Caller ! {LastTag, Found#{cut := if Cut =:= never -> Full; true -> min(Full, Cut + Offset) end,
                              schedulers => Schedulers, living => maps:from_list(Living)}},
    ok.

%% Schedulers that share one core would all seem to run at once, so all but one are stopped. The workload still sees
%% them as online, and starts as many processes as it would otherwise.
-spec running_schedulers() -> pos_integer().
running_schedulers() ->
    case erlang:system_info(logical_processors_available) of
        1 -> _ = erlang:system_flag(multi_scheduling, block_normal), 1;
        _ -> erlang:system_info(schedulers_online)
    end.

-spec hold(pid(), non_neg_integer()) -> ok.
hold(Tracer, Memory) ->
    IsDue = is_finished() orelse element(2, process_info(Tracer, message_queue_len)) > ?HELD_EVENTS
        orelse erlang:memory(total) > Memory + ?HELD_BYTES,
    case IsDue of
        true -> true = erlang:resume_process(Tracer), ok;
        false -> hold(Tracer, Memory)
    end.

%% Returns when tracing is to end, with the time if that is early.
-spec watch(pid()) -> integer() | never.
watch(Tracer) ->
    case is_finished() of
        true ->
            never;
        false ->
            case scope_tracer:is_full() orelse element(2, process_info(Tracer, memory)) > ?MOST_TRACER_BYTES of
                true -> erlang:monotonic_time(nanosecond);
                false -> watch(Tracer)
            end
    end.

%% Waits a moment for the request to finish, and leaves it in the mailbox.
-spec is_finished() -> boolean().
is_finished() ->
    receive
        {finish, _, _} = Request -> self() ! Request, true
    after ?CHECK_MS ->
        false
    end.
