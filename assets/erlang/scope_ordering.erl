%% Erlang promises order between two processes only. A sends M1 to B and then
%% M2 to C, which sends M3 to B: M3 may come first, but no M1 may pass another.
%% With two peers, A and C each have a node, and M1 and M3 come over different connections.
-module(scope_ordering).
-export([run/1, a/4, c/2]).

-spec run(#{rounds := pos_integer(), size := non_neg_integer()}) -> ok.
run(#{rounds := Rounds, size := Size}) ->
    Nodes = lists:sublist(scope_cluster:peers() ++ [node(), node()], 2),
    _ = erpc:multicall(Nodes, code, ensure_loaded, [?MODULE]),
    {{Breaches, Overtaken}, _} = scope_trial:repeated(null, fun() -> race(Nodes, Size, Rounds) end),
    scope_trial:report(#{breaches => Breaches, overtaken => Overtaken}),
    scope_trial:answer(Breaches, 0).

%% The calling process plays the part of B.
-spec race([node()], non_neg_integer(), pos_integer()) -> {non_neg_integer(), non_neg_integer()}.
race([NodeOfA, NodeOfC], Size, Rounds) ->
    B = self(),
    C = spawn_link(NodeOfC, ?MODULE, c, [B, Rounds]),
    _ = spawn_link(NodeOfA, ?MODULE, a, [B, C, Size, Rounds]),
    b(2 * Rounds, 0, 0, 0, 0).

-spec a(pid(), pid(), non_neg_integer(), pos_integer()) -> ok.
a(B, C, Size, Rounds) ->
    a(B, C, <<0:Size/unit:8>>, 1, Rounds).

-spec a(pid(), pid(), binary(), pos_integer(), pos_integer()) -> ok.
a(_, _, _, Round, Rounds) when Round > Rounds ->
    ok;
a(B, C, Load, Round, Rounds) ->
    B ! {m1, Round, Load},
    C ! {m2, Round},
    a(B, C, Load, Round + 1, Rounds).

-spec c(pid(), non_neg_integer()) -> ok.
c(_, 0) -> ok;
c(B, Left) -> receive {m2, Round} -> B ! {m3, Round} end, c(B, Left - 1).

-spec b(N, N, N, N, N) -> {N, N} when N :: non_neg_integer().
b(0, _, _, Breaches, Overtaken) ->
    {Breaches, Overtaken};
b(Left, LastM1, LastM3, Breaches, Overtaken) ->
    receive
        {m1, Round, _} ->
            b(Left - 1, Round, LastM3, Breaches + one_if(Round =/= LastM1 + 1), Overtaken);
        {m3, Round} ->
            b(Left - 1, LastM1, Round, Breaches + one_if(Round =/= LastM3 + 1), Overtaken + one_if(Round > LastM1))
    end.

-spec one_if(boolean()) -> 0 | 1.
one_if(true) -> 1;
one_if(false) -> 0.
