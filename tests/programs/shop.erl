%% A node in trouble: many idle processes, one whose mailbox grows, and one that leaks binaries.
-module(shop).
-export([main/1, open/1, start/1, init/1, serve_reports/0]).

main([Idle]) ->
    start(list_to_integer(Idle)),
    serve_reports().

%% Writes `ready`, and then answers each line on stdin with a report.
serve_reports() ->
    spawn(fun serve/0).

open(Idle) ->
    start(Idle),
    io:format("open~n").

%% The two are started in the middle, so that a scan from either end does not find them first.
start(Idle) ->
    idle(Idle div 2),
    Clogged = spawn(fun() -> receive never -> ok end end),
    register(clogged, Clogged),
    spawn(fun() -> feed(Clogged) end),
    register(leaker, spawn(fun() -> leak([binary:copy(<<1>>, 45 bsl 20)]) end)),
    idle(Idle div 2),
    {ok, _} = gen_server:start(?MODULE, [], []).

idle(Count) ->
    [spawn(fun() -> receive never -> ok end end) || _ <- lists:seq(1, Count)].

%% A server with no registered name, a table and a large state.
init([]) ->
    Rows = [{Key, Key} || Key <- lists:seq(1, 50000)],
    ets:insert(ets:new(stock, [named_table]), Rows),
    {ok, Rows}.

feed(Clogged) ->
    [Clogged ! order || _ <- lists:seq(1, 100)],
    receive after 500 -> feed(Clogged) end.

leak(Held) ->
    receive after 500 -> leak([binary:copy(<<1>>, 1000) | Held]) end.

serve() ->
    ok = file:write_file("atoms", integer_to_list(erlang:system_info(atom_count))),
    ok = file:write_file("ready", report()),
    case io:get_line("") of
        eof -> halt();
        _ -> serve()
    end.

%% What an observer could have left behind. The last line shows that the report is whole.
report() ->
    Ours = [Module || Module <- erlang:loaded(), lists:prefix("scope", atom_to_list(Module))],
    io_lib:format("boot ~w~nprocesses ~b~nmodules ~w~nvisible ~w~nhidden ~b~nwall times ~w~nterms ~b~ntables ~b~n"
                  "monitor ~s~nmicrostates ~s~nend~n",
                  [element(1, init:get_status()), length(processes()), Ours, nodes(), length(nodes(hidden)),
                   erlang:statistics(scheduler_wall_time) =/= undefined,
                   maps:get(count, persistent_term:info()), erlang:system_info(ets_count),
                   monitor_state(), microstates()]).

%% From OTP 28 on, a monitor can also be in a trace session.
monitor_state() ->
    Sessions = [Name || erlang:system_info(otp_release) >= "28", {Name, _} <- trace:session_info(all), Name =/= legacy],
    case {erlang:system_monitor(), Sessions} of
        {undefined, []} -> "free";
        Holders -> io_lib:format("taken ~w", [Holders])
    end.

%% Its counters move only while the accounting is on.
microstates() ->
    Before = lists:sort(erlang:statistics(microstate_accounting)),
    timer:sleep(2),
    case lists:sort(erlang:statistics(microstate_accounting)) of
        Before -> "off";
        _ -> "on"
    end.
