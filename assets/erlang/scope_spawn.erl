%% A chain of processes, of which no more than two are alive at once.
-module(scope_spawn).
-export([run/1]).

-spec run(#{processes := pos_integer()}) -> ok.
run(#{processes := Processes}) ->
    Work = fun() ->
               extend(0, Processes, self()),
               receive {length, Length} -> Length end
           end,
    {Reached, Seconds} = scope_trial:repeated(null, Work),
    scope_trial:answer(Reached, Processes),
    scope_trial:report(#{spawn_s => Seconds / Processes}).

-spec extend(non_neg_integer(), pos_integer(), pid()) -> ok.
extend(Length, Length, Root) ->
    Root ! {length, Length},
    ok;
extend(Length, Wanted, Root) ->
    _ = spawn(fun() -> extend(Length + 1, Wanted, Root) end),
    ok.
