%% An empty function for spawnscope to time, and a bare loop of gen_server calls that times itself.
-module(bare_loop).
-behaviour(gen_server).
-export([start/0, nothing/1, loop/1, init/1, handle_call/3, handle_cast/2]).

-define(CALLS, 300000).

-spec start() -> pid().
start() ->
    {ok, Server} = gen_server:start_link(?MODULE, [], []),
    Server.

-spec nothing(pid()) -> ok.
nothing(_) -> ok.

-spec loop(pid()) -> #{calls_per_s := float()}.
loop(Server) ->
    {Microseconds, ok} = timer:tc(fun() -> loop(Server, ?CALLS) end),
    #{calls_per_s => ?CALLS / Microseconds * 1.0e6}.

-spec loop(pid(), non_neg_integer()) -> ok.
loop(_, 0) -> ok;
loop(Server, Left) -> pong = gen_server:call(Server, ping), loop(Server, Left - 1).

-spec init([]) -> {ok, []}.
init([]) -> {ok, []}.

-spec handle_call(ping, gen_server:from(), []) -> {reply, pong, []}.
handle_call(ping, _, State) -> {reply, pong, State}.

-spec handle_cast(term(), []) -> {noreply, []}.
handle_cast(_, State) -> {noreply, State}.
