%% The unit that every other cost is measured in: one tail call.
-module(scope_tail_call).
-export([run/1]).

-spec run(#{n := pos_integer(), body := bare | add}) -> ok.
run(#{n := N, body := Body}) ->
    Work = case Body of
               bare -> fun() -> N - bare(N) end;
               add -> fun() -> add(N, 0) end
           end,
    {Calls, Seconds} = scope_trial:repeated(null, Work),
    scope_trial:answer(Calls, N),
    scope_trial:report(#{step_s => Seconds / N}).

-spec bare(non_neg_integer()) -> 0.
bare(0) -> 0;
bare(Left) -> bare(Left - 1).

-spec add(non_neg_integer(), non_neg_integer()) -> non_neg_integer().
add(0, Sum) -> Sum;
add(Left, Sum) -> add(Left - 1, Sum + 1).
