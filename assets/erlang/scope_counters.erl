%% The VM's own counters.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_counters).
-export([counters/1, cheap_counters/1, wall_times/1, active_since/1, active_between/2, microseconds/0,
         context_switches/0]).
-export_type([wall_times/0]).

-type wall_times() :: #{active := integer(), total := integer(), nanoseconds := integer()}.

-spec microseconds() -> integer().
microseconds() ->
    erlang:monotonic_time(microsecond).

-spec context_switches() -> non_neg_integer().
context_switches() ->
    element(1, erlang:statistics(context_switches)).

%% These wake every scheduler, so they are read only once in `wake_every` ticks.
-spec counters(scope_watch:state()) -> map().
counters(#{origin := Origin, has_microstates := HasMicrostates} = State) ->
    (cheap_counters(State))#{active => round(1.0e6 * active_since(Origin)),
                             memory => vm_memory(),
                             microstates => microstates(HasMicrostates)}.

-spec cheap_counters(scope_watch:state()) -> map().
cheap_counters(#{observer := Observer}) ->
    (traffic(Observer))#{run_queue => erlang:statistics(total_run_queue_lengths),
                         processes => erlang:system_info(process_count),
                         limits => limits(),
                         reductions => total_reductions(Observer)}.

%% How many there are of each, and how many there may be.
-spec limits() -> #{atom() => [non_neg_integer()]}.
limits() ->
    #{atoms => [erlang:system_info(atom_count), erlang:system_info(atom_limit)],
      processes => [erlang:system_info(process_count), erlang:system_info(process_limit)],
      ports => [erlang:system_info(port_count), erlang:system_info(port_limit)],
      ets_tables => [erlang:system_info(ets_count), erlang:system_info(ets_limit)]}.

%% Reading them resets the count "since the last call", which a running node's own monitoring may use.
-spec total_reductions(node()) -> non_neg_integer() | null.
total_reductions(none) -> element(1, erlang:statistics(reductions));
total_reductions(_) -> null.

%% The seconds that the schedulers have had work, added up.
-spec active_since(wall_times()) -> float().
active_since(Origin) ->
    active_between(Origin, wall_times(scheduler_wall_time)).

-spec active_between(wall_times(), wall_times()) -> float().
active_between(#{active := Active0, total := Total0, nanoseconds := Start},
               #{active := Active, total := Total, nanoseconds := Now}) ->
    %% The unit of scheduler_wall_time is not defined, so it is measured against the clock.
    (Active - Active0) / max(1, Total - Total0) * (Now - Start) / 1.0e9.

%% The total is that of a normal scheduler, since the dirty ones count theirs from boot.
-spec wall_times(scheduler_wall_time | scheduler_wall_time_all) -> wall_times().
wall_times(Item) ->
    {_, Active, Total} = lists:unzip3(lists:sort(erlang:statistics(Item))),
    #{nanoseconds => erlang:monotonic_time(nanosecond),
      active => lists:sum(Active),
      total => lists:max(lists:sublist(Total, erlang:system_info(schedulers)))}.

%% The bytes that have passed over the node's present connections to other nodes.
-spec traffic(node()) -> #{sent_bytes => non_neg_integer(), received_bytes => non_neg_integer()}.
traffic(Observer) ->
    Counts = [{Sent, Received}
              || {Node, Port} <- erlang:system_info(dist_ctrl), Node =/= Observer, is_port(Port),
                 {ok, [{_, Sent}, {_, Received}]} <- [inet:getstat(Port, [send_oct, recv_oct])]],
    case lists:unzip(Counts) of
        {[], []} -> #{};
        {Sent, Received} -> #{sent_bytes => lists:sum(Sent), received_bytes => lists:sum(Received)}
    end.

-spec vm_memory() -> #{atom() => non_neg_integer()}.
vm_memory() ->
    try
        maps:from_list(erlang:memory([total, processes, binary, ets, code, atom]))
    catch
        %% With +Mea min the allocators keep no accounts.
        error:notsup -> #{}
    end.

%% Microseconds in each state, over the normal schedulers.
-spec microstates(boolean()) -> #{atom() => integer()}.
microstates(false) ->
    #{};
microstates(true) ->
    Add = fun(State, Time, Sums) ->
              Micros = erlang:convert_time_unit(Time, perf_counter, microsecond),
              Sums#{State => Micros + maps:get(State, Sums, 0)}
          end,
    Threads = [Counters || #{type := scheduler, counters := Counters} <- erlang:statistics(microstate_accounting)],
    lists:foldl(fun(Counters, Sums) -> maps:fold(Add, Sums, Counters) end, #{}, Threads).
