%% A message to another process and back, with each waiting for the other.
-module(scope_ping_pong).
-export([run/1]).

-spec run(#{round_trips := pos_integer()}) -> ok.
run(#{round_trips := RoundTrips}) ->
    Root = self(),
    Peer = spawn_link(fun() -> answer(Root) end),
    {Returned, Seconds} = scope_trial:repeated(null, fun() -> serve(Peer, 0, RoundTrips) end),
    scope_trial:answer(Returned, RoundTrips),
    scope_trial:report(#{round_trip_s => Seconds / RoundTrips, one_way_s => Seconds / RoundTrips / 2}).

-spec serve(pid(), non_neg_integer(), pos_integer()) -> pos_integer().
serve(_, All, All) ->
    All;
serve(Peer, Count, All) ->
    Peer ! {ping, Count},
    receive {pong, Next} -> serve(Peer, Next, All) end.

-spec answer(pid()) -> no_return().
answer(Root) ->
    receive {ping, Count} -> Root ! {pong, Count + 1} end,
    answer(Root).
