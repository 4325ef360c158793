%% A node with one trouble of each kind, or with calm/1 a node that only works. Its reports are those of shop.
-module(troubles).
-export([main/1, calm/1, toil/1, open/0, init/1, handle_call/3, child/0, tire/0, guest/1]).

main(_) ->
    open(),
    shop:serve_reports().

%% Steady work with garbage, a table that is overwritten, a long mailbox that stands still, and somebody's monitor.
calm(_) ->
    erlang:system_monitor(named(watchman, fun rest/0), [{long_gc, 5000}]),
    {ok, _} = gen_server:start({local, vault}, ?MODULE, {server, <<"hunter2">>}, []),
    Hoarder = named(hoarder, fun rest/0),
    [Hoarder ! {letter, N} || N <- lists:seq(1, 5000)],
    Table = ets:new(cache, [public, {heir, Hoarder, gift}]),
    every(clerk, 10, fun(N) -> ets:insert(Table, {N rem 50, lists:seq(1, 500), binary:copy(<<N>>, 2000)}), N + 1 end),
    shop:serve_reports().

%% Work that never waits, in turns of microseconds.
toil(_) ->
    named(toiler, fun() -> count_down(-1) end),
    shop:serve_reports().

open() ->
    count_down(100000000),
    every(grinder, 2, fun(N) -> count_down(400000), N end),
    [spawn(?MODULE, guest, [lists:seq(1, N)]) || N <- lists:seq(1, 600)],
    named(holder, fun() ->
                      Blob = binary:copy(<<7>>, 2 bsl 20),
                      Holder = self(),
                      spawn(fun() -> [Holder ! Blob || _ <- lists:seq(1, 50)] end),
                      Held = [receive Copy -> Copy end || _ <- lists:seq(1, 50)],
                      receive never -> Held end
                  end),
    every(coiner, 20, fun(N) -> [list_to_atom("coin" ++ integer_to_list(N + I)) || I <- lists:seq(1, 20)], N + 20 end),
    every(archivist, 20, fun(N) -> persistent_term:put({file, N}, N), N + 1 end),
    every(packrat, 20, fun(Kept) -> [binary:copy(<<1>>, 30000), Kept] end),
    Ledger = ets:new(ledger, [public, {heir, whereis(packrat), gift}]),
    every(scribe, 20, fun(N) -> ets:insert(Ledger, {N, lists:seq(1, 500)}), N + 1 end),
    {ok, Supervisor} = supervisor:start_link({local, nursery}, ?MODULE, supervisor),
    unlink(Supervisor),
    logger:set_primary_config(level, none),
    {ok, _} = gen_server:start({local, backend}, ?MODULE, {server, none}, []),
    Front = named(front, fun Relay() -> receive Job -> gen_server:call(backend, Job, infinity), Relay() end end),
    every(customer, 10, fun(N) -> Front ! N, Front ! N, N end),
    erts_debug:set_internal_state(available_internal_state, true),
    every(blocker, 2500, fun(N) -> erts_debug:set_internal_state(sleep, 700), N end).

init({server, State}) ->
    {ok, {State, lists:seq(1, 100000)}};
init(supervisor) ->
    {ok, {#{intensity => 1000, period => 1}, [#{id => child, start => {?MODULE, child, []}}]}}.

handle_call(_, _, State) ->
    timer:sleep(50),
    {reply, ok, State}.

child() ->
    {ok, spawn_link(?MODULE, tire, [])}.

tire() ->
    timer:sleep(200),
    exit(tired).

guest(Kept) ->
    receive after 500 -> guest([lists:seq(1, 100) | Kept]) end.

named(Name, Fun) ->
    Pid = spawn(Fun),
    register(Name, Pid),
    Pid.

every(Name, Milliseconds, Step) ->
    named(Name, fun() -> repeat(Milliseconds, Step, 0) end).

repeat(Milliseconds, Step, State) ->
    receive after Milliseconds -> repeat(Milliseconds, Step, Step(State)) end.

rest() ->
    receive never -> ok end.

count_down(0) -> ok;
count_down(N) -> count_down(N - 1).
