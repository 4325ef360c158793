%% Work that is shared among processes in ways whose timelines are known.
-module(teams).
-export([run/1, init/1, handle_call/3, handle_cast/2]).

run(uneven) ->
    %% A timer that outlives the work must not hold up its forecast.
    _ = spawn(fun tick/0),
    map([3, 1]);
run(late_message) ->
    %% On one core the helper has ended before its result is asked for.
    Caller = self(),
    _ = spawn_opt(fun() -> Caller ! {result, crunch(2)} end, [{priority, high}]),
    erlang:yield(),
    _ = crunch(1),
    receive {result, _} -> crunch(2) end;
run(server) ->
    {ok, Server} = gen_server:start({local, vault}, ?MODULE, [], []),
    _ = gen_server:call(Server, {store, <<"the combination">>}),
    gen_server:stop(Server).

map(Shares) ->
    Caller = self(),
    Workers = [spawn(fun() -> Caller ! {self(), crunch(Share)} end) || Share <- Shares],
    [receive {Worker, Result} -> Result end || Worker <- Workers].

crunch(Share) -> crunch(Share * 10000000, 1).

crunch(0, Sum) -> Sum;
crunch(Left, Sum) -> crunch(Left - 1, (Sum * 31 + Left) rem 1000003).

tick() -> timer:sleep(20), tick().

init([]) -> {ok, none}.
handle_call({store, Secret}, _, _) -> timer:sleep(100), {reply, ok, Secret}.
handle_cast(_, State) -> {noreply, State}.
