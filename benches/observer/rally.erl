%% A node that does nothing but pass messages, which is the work that a profile slows most.
-module(rally).
-export([main/0]).

%% Answers each line on stdin with the thousands of round trips so far.
-spec main() -> no_return().
main() ->
    Count = counters:new(1, []),
    Partner = spawn(fun return/0),
    _ = spawn(fun() -> serve(Partner, 0, Count) end),
    report(Count).

-spec return() -> no_return().
return() ->
    receive From -> From ! ball end,
    return().

-spec serve(pid(), non_neg_integer(), counters:counters_ref()) -> no_return().
serve(Partner, 1000, Count) ->
    counters:add(Count, 1, 1),
    serve(Partner, 0, Count);
serve(Partner, Done, Count) ->
    Partner ! self(),
    receive ball -> serve(Partner, Done + 1, Count) end.

-spec report(counters:counters_ref()) -> no_return().
report(Count) ->
    _ = io:get_line("") =:= eof andalso halt(),
    io:format("~b~n", [counters:get(Count, 1)]),
    report(Count).
