%% Two processes that work, send and receive at once, with neither waiting for
%% the other: what messages add to the time is their cost.
-module(scope_send).
-export([run/1, exchange/4]).

-spec run(#{messages := non_neg_integer(), work := non_neg_integer()}) -> ok.
run(#{messages := Messages, work := Work}) ->
    Idle = scope_trial:untimed(fun() -> exchange(0, short, Work, 1) end),
    {Received, Seconds} = scope_trial:repeated(null, fun() -> exchange(Messages, short, Work, Messages + 1) end),
    scope_trial:answer(Received, 2 * Messages),
    scope_trial:report(#{send_s => if Messages > 0, Seconds > Idle -> (Seconds - Idle) / Received; true -> null end}).

%% Each side sends Messages copies of Payload, among Work loop steps, and waits only
%% when it has sent Lead more than it has received. Returns how many arrived.
-spec exchange(non_neg_integer(), term(), non_neg_integer(), pos_integer()) -> non_neg_integer().
exchange(Messages, Payload, Work, Lead) ->
    Root = self(),
    Peer = spawn_link(fun() -> Root ! {done, side(Root, Messages, Payload, Work, Lead)} end),
    Own = side(Peer, Messages, Payload, Work, Lead),
    receive {done, Theirs} -> Own + Theirs end.

-spec side(pid(), non_neg_integer(), term(), non_neg_integer(), pos_integer()) -> non_neg_integer().
side(_, 0, _, Work, _) ->
    spin(Work),
    0;
side(Peer, Messages, Payload, Work, Lead) ->
    spin(Work rem Messages),
    collect(Messages, talk(Peer, Messages, Payload, Work div Messages, Lead, 0)).

-spec talk(pid(), N, term(), N, N, N) -> N when N :: non_neg_integer().
talk(_, 0, _, _, _, Received) ->
    Received;
talk(Peer, Left, Payload, Steps, 0, Received) ->
    receive {data, _} -> talk(Peer, Left, Payload, Steps, 1, Received + 1) end;
talk(Peer, Left, Payload, Steps, Lead, Received) ->
    spin(Steps),
    Peer ! {data, Payload},
    receive
        {data, _} -> talk(Peer, Left - 1, Payload, Steps, Lead, Received + 1)
    after 0 ->
        talk(Peer, Left - 1, Payload, Steps, Lead - 1, Received)
    end.

-spec collect(pos_integer(), non_neg_integer()) -> pos_integer().
collect(All, All) -> All;
collect(All, Received) -> receive {data, _} -> collect(All, Received + 1) end.

-spec spin(non_neg_integer()) -> ok.
spin(0) -> ok;
spin(Steps) -> spin(Steps - 1).
