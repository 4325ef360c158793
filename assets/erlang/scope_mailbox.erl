%% Selective receive: every request is looked for behind all the messages that
%% nothing matches, and one with a wrong tag joins them for ever.
-module(scope_mailbox).
-export([run/1]).

-spec run(#{backlog := non_neg_integer(), requests := pos_integer(), timeout := number()}) -> ok.
run(#{backlog := Backlog, requests := Requests, timeout := Timeout}) ->
    Server = spawn_link(fun() -> accumulate(0) end),
    lists:foreach(fun(Number) -> Server ! {noise, Number} end, lists:seq(1, Backlog)),
    _ = add(Server, 0),
    {Added, Seconds} = scope_trial:repeated(null, fun() -> requests(Server, Requests) end),
    scope_trial:answer(Added, Requests),
    scope_trial:report(#{request_s => Seconds / Requests, pending => use_wrong_tag(Server, round(1000 * Timeout))}).

-spec accumulate(integer()) -> no_return().
accumulate(Total) ->
    receive
        {add, From, Amount} ->
            From ! {total, Total + Amount},
            accumulate(Total + Amount)
    end.

-spec add(pid(), integer()) -> integer().
add(Server, Amount) ->
    Server ! {add, self(), Amount},
    receive {total, Total} -> Total end.

%% Returns by how much the total grew.
-spec requests(pid(), pos_integer()) -> integer().
requests(Server, Count) ->
    First = add(Server, 1),
    lists:foldl(fun(_, _) -> add(Server, 1) end, First, lists:seq(2, Count)) - First + 1.

-spec use_wrong_tag(pid(), non_neg_integer()) -> non_neg_integer().
use_wrong_tag(Server, TimeoutMs) ->
    Server ! {plus, self(), 1},
    receive
        {total, _} -> scope_node:fail("wrong answer: a request with a wrong tag was served", [])
    after TimeoutMs ->
        {messages, Pending} = process_info(Server, messages),
        io:format("no reply to {plus, ...} in ~b ms; ~b pending, the last being ~p~n",
                  [TimeoutMs, length(Pending), lists:last(Pending)]),
        length(Pending)
    end.
