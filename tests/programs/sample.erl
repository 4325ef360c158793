%% A user's module, with a function for each thing that one might do.
-module(sample).
-export([run/0, echo/3, leave/1, crash/0, exhaust/0, hoard/0, churn/1]).

run() ->
    io:format("hello from Erlang~n"),
    Interpreted = erlang:fun_info(fun() -> ok end, module) =/= {module, ?MODULE},
    #{interpreted => if Interpreted -> 1; true -> 0 end, schedulers => erlang:system_info(schedulers)}.

echo(Number, Text, fast) when is_integer(Number) ->
    ok = file:write_file("echoed", unicode:characters_to_binary(Text)),
    #{double => 2 * Number}.

leave(Milliseconds) ->
    [spawn(fun() -> timer:sleep(Milliseconds), file:write_file("finished", "x", [append]) end) || _ <- [1, 2, 3]].

crash() ->
    error(out_of_cheese).

exhaust() ->
    spawn(fun() -> receive never -> ok end end),
    exhaust().

hoard() ->
    binary:copy(<<0>>, 1 bsl 50).

%% Processes that have a queue worth inspecting, and are gone a moment later.
churn(Rounds) ->
    Live = fun() -> [self() ! N || N <- lists:seq(1, 50)], timer:sleep(1) end,
    [begin [spawn(Live) || _ <- lists:seq(1, 100)], timer:sleep(2) end || _ <- lists:seq(1, Rounds)].
