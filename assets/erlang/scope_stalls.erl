%% Has the VM report the collections and the turns of a process that hold a scheduler for long.
%%
%% From OTP 28 on this takes a trace session of its own. Before that a node has one system monitor, which is taken
%% only while nobody has it. The VM drops either when the probe ends, however that happens.
%%
%% The VM times a turn by the clock, so a turn is long too if the OS took the core away in the middle. Each stall
%% therefore carries the longest that any scheduler's thread has waited for a core around that time.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_stalls).
-export([new_stalls/0, take_stalls/2, note_stall/4]).
-export_type([stalls/0]).

-define(LONG_MS, 100).
%% The VM reads the clock twice for each turn that it times, which takes 0.5% of a scheduler's time at this many
%% turns in a tick. With more, turns are timed only in some ticks, in proportion.
-define(MOST_SWITCHES, 80000).
-define(MOST_STALLS, 20).
%% The threads' waits are read at every tick for a minute after a stall, and otherwise seldom.
-define(ALERT_MS, 60000).
-define(CALM_READING_MS, 20000).
-define(READINGS_KEPT, 10).
%% The report of a stall may take this long to reach the probe.
-define(REPORT_MS, 500).

%% `readings` has the threads' waits so far, each with its millisecond, the latest first.
-type stalls() :: #{atom() => term()}.

-spec new_stalls() -> stalls().
new_stalls() ->
    Now = erlang:monotonic_time(millisecond),
    #{session => none, watched => [], switches => scope_counters:context_switches(), allowance => 0, seen => [],
      threads => unknown, readings => [], taken => Now, alert_until => Now}.

%% The stalls since the last call, and whether somebody else has the system monitor. The next call is in so many ticks.
-spec take_stalls(pos_integer(), stalls()) -> {map(), stalls()}.
take_stalls(Ticks, #{switches := Before, allowance := Saved, seen := Seen, taken := Taken} = State) ->
    Switches = scope_counters:context_switches(),
    Allowance = Saved + Ticks * ?MOST_SWITCHES * erlang:system_info(schedulers_online),
    IsCheap = Switches - Before < Allowance,
    Now = erlang:monotonic_time(millisecond),
    #{watched := Watched, readings := Readings} = Next = watch_for([long_gc | [long_schedule || IsCheap]], read_waits(Now, State)),
    Stalls = [Stall#{waited => waited_since(Taken - Took div 1000 - ?REPORT_MS, Readings)}
              || #{took := Took} = Stall <- lists:reverse(Seen)],
    {#{stalls => Stalls, is_monitor_taken => Watched =:= []},
     Next#{switches := Switches, allowance := if IsCheap -> 0; true -> Allowance end, seen := [], taken := Now}}.

-spec read_waits(integer(), stalls()) -> stalls().
read_waits(Now, #{threads := unknown} = State) ->
    read_waits(Now, State#{threads := scheduler_threads()});
read_waits(Now, #{seen := [], alert_until := Until, readings := [{Last, _} | _]} = State)
  when Now > Until, Now - Last < ?CALM_READING_MS ->
    State;
read_waits(Now, #{threads := Threads, readings := Readings, seen := Seen, alert_until := Until} = State) ->
    Waits = [case prim_file:read_file(Thread ++ "/schedstat") of
                 {ok, Text} -> binary_to_integer(lists:nth(2, binary:split(Text, <<" ">>, [global]))) div 1000;
                 {error, _} -> 0
             end || Thread <- Threads],
    State#{readings := lists:sublist([{Now, Waits} | Readings], ?READINGS_KEPT),
           alert_until := if Seen =:= [] -> Until; true -> Now + ?ALERT_MS end}.

%% The folders in /proc of the normal and the dirty CPU schedulers. A node that is not on Linux has none.
-spec scheduler_threads() -> [string()].
scheduler_threads() ->
    Names = [<<"_scheduler">>, <<"_dirty_cpu">>, <<"erts_sched">>, <<"erts_dcpus">>],
    [Folder || {ok, Threads} <- [prim_file:list_dir("/proc/self/task")], Thread <- Threads,
               Folder <- ["/proc/self/task/" ++ Thread], {ok, Name} <- [prim_file:read_file(Folder ++ "/comm")],
               binary:match(Name, Names) =/= nomatch].

%% The microseconds that the least lucky thread has waited since the last reading before that time, or the first.
-spec waited_since(integer(), [{integer(), [integer()]}]) -> integer().
waited_since(Time, [{_, Waits} | _] = Readings) ->
    {_, Before} = hd([Reading || {Then, _} = Reading <- Readings, Then =< Time] ++ [lists:last(Readings)]),
    lists:max([0 | lists:zipwith(fun erlang:'-'/2, Waits, Before)]).

%% Setting the monitor stops all schedulers for a moment, so it is set only when something has changed.
-spec watch_for([atom()], stalls()) -> stalls().
watch_for(Kinds, #{session := none} = State) ->
    Session = case list_to_integer(erlang:system_info(otp_release)) >= 28 of
                  true -> erlang:apply(trace, session_create, [spawnscope, self(), []]);
                  false -> shared
              end,
    watch_for(Kinds, State#{session := Session});
watch_for(Kinds, #{session := shared, watched := Watched} = State) ->
    Probe = self(),
    case erlang:system_monitor() of
        {Probe, _} when Kinds =:= Watched -> State;
        {Other, _} when Other =/= Probe -> State#{watched := []};
        _ ->
            case erlang:system_monitor(Probe, [{Kind, ?LONG_MS} || Kind <- Kinds]) of
                %% Somebody took it between the two calls, and gets it back.
                {Other, _} = Theirs when Other =/= Probe -> _ = erlang:system_monitor(Theirs), State#{watched := []};
                _ -> State#{watched := Kinds}
            end
    end;
watch_for(Kinds, #{session := Session, watched := Watched} = State) ->
    _ = [erlang:apply(trace, system, [Session, Kind, lists:member(Kind, Kinds) andalso ?LONG_MS])
         || Kinds =/= Watched, Kind <- [long_gc, long_schedule]],
    State#{watched := Kinds}.

-spec note_stall(pid() | port(), atom(), [tuple()], stalls()) -> stalls().
note_stall(Who, _, _, #{seen := Seen} = State) when Who =:= self(); length(Seen) >= ?MOST_STALLS ->
    State;
note_stall(Who, Kind, Info, #{seen := Seen} = State) ->
    {Id, Name} = if is_pid(Who) -> {scope_names:pid_text(Who), scope_names:name(Who)};
                    true -> {scope_names:label(Who), <<"port">>}
                 end,
    Functions = [scope_names:function_text(Function) || Key <- [in, out], {_, {_, _, _} = Function} <- [lists:keyfind(Key, 1, Info)]],
    Stall = #{pid => Id, name => Name, is_collection => Kind =:= long_gc, functions => Functions,
              took => 1000 * proplists:get_value(timeout, Info, ?LONG_MS)},
    State#{seen := [Stall | Seen]}.
