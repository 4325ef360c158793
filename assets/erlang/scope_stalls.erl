%% Has the VM report the collections and the turns of a process that hold a scheduler for long.
%%
%% From OTP 28 on this takes a trace session of its own. Before that a node has one system monitor, which is taken
%% only while nobody has it. The VM drops either when the probe ends, however that happens.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_stalls).
-export([new_stalls/0, take_stalls/1, note_stall/4]).
-export_type([stalls/0]).

-define(LONG_MS, 100).
%% The VM reads the clock twice for each turn that it times, which takes 0.5% of a scheduler's time at this many
%% turns in a tick. With more, turns are timed only in some ticks, in proportion.
-define(MOST_SWITCHES, 80000).
-define(MOST_STALLS, 20).

-type stalls() :: #{atom() => term()}.

-spec new_stalls() -> stalls().
new_stalls() ->
    #{session => none, watched => [], switches => context_switches(), allowance => 0, seen => []}.

%% The stalls since the last tick, and whether somebody else has the system monitor.
-spec take_stalls(stalls()) -> {map(), stalls()}.
take_stalls(#{switches := Before, allowance := Saved, seen := Seen} = State) ->
    Switches = context_switches(),
    Allowance = Saved + ?MOST_SWITCHES * erlang:system_info(schedulers_online),
    IsCheap = Switches - Before < Allowance,
    #{watched := Watched} = Next = watch_for([long_gc | [long_schedule || IsCheap]], State),
    {#{stalls => lists:reverse(Seen), is_monitor_taken => Watched =:= []},
     Next#{switches := Switches, allowance := if IsCheap -> 0; true -> Allowance end, seen := []}}.

-spec context_switches() -> non_neg_integer().
context_switches() ->
    element(1, erlang:statistics(context_switches)).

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
