%% A token round a ring of processes, with creation and messaging timed apart.
-module(scope_ring).
-export([run/1, relay/1, relay_aloud/2]).

-define(LONGEST_TRACE, 1000).

-spec run(#{processes := pos_integer(), laps := pos_integer(), trace := boolean()}) -> ok.
run(#{processes := Processes, laps := Laps, trace := Trace}) ->
    Before = erlang:memory(processes),
    {First, _} = scope_trial:timed(create, fun() -> create(Processes, Trace) end),
    Grown = erlang:memory(processes) - Before,
    scope_trial:hold(),
    {Hops, Seconds} = scope_trial:repeated(message, fun() -> circle(First, Laps, 0, Trace) end),
    scope_trial:answer(Hops, Processes * Laps),
    scope_trial:report(#{hop_s => Seconds / Hops, process_bytes => Grown / max(1, Processes - 1)}).

%% The caller is process 1. A process is not ready until it has run once, so
%% creation ends with a lap of its own.
-spec create(pos_integer(), boolean()) -> pid().
create(Processes, Trace) ->
    First = add_members(Processes, self(), Trace),
    _ = circle(First, 1, ?LONGEST_TRACE, false),
    First.

-spec add_members(pos_integer(), pid(), boolean()) -> pid().
add_members(1, Next, _) -> Next;
add_members(Number, Next, false) -> add_members(Number - 1, spawn(?MODULE, relay, [Next]), false);
add_members(Number, Next, true) -> add_members(Number - 1, spawn(?MODULE, relay_aloud, [Number, Next]), true).

-spec circle(pid(), non_neg_integer(), non_neg_integer(), boolean()) -> non_neg_integer().
circle(_, 0, Hops, _) ->
    Hops;
circle(First, Laps, Hops, Trace) ->
    _ = Trace andalso announce(1, Hops),
    First ! {token, Hops + 1},
    receive {token, Back} -> circle(First, Laps - 1, Back, Trace) end.

-spec relay(pid()) -> no_return().
relay(Next) ->
    receive {token, Hops} -> Next ! {token, Hops + 1} end,
    relay(Next).

-spec relay_aloud(pos_integer(), pid()) -> no_return().
relay_aloud(Number, Next) ->
    receive {token, Hops} -> announce(Number, Hops), Next ! {token, Hops + 1} end,
    relay_aloud(Number, Next).

-spec announce(pos_integer(), non_neg_integer()) -> ok.
announce(Number, Hops) when Hops < ?LONGEST_TRACE ->
    io:format("hop ~b: process ~b ~p passes the token on~n", [Hops + 1, Number, self()]);
announce(_, _) ->
    ok.
