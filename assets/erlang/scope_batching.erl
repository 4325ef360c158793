%% A fixed number of items, sent in messages of a chosen size.
-module(scope_batching).
-export([run/1]).

-spec run(#{items := pos_integer(), batch := pos_integer()}) -> ok.
run(#{items := Items, batch := Wanted}) ->
    Size = min(Wanted, Items),
    Messages = (Items + Size - 1) div Size,
    Full = lists:duplicate(Size, 1),
    Last = lists:duplicate(Items - (Messages - 1) * Size, 1),
    Root = self(),
    Adder = spawn_link(fun() -> add_up(Root) end),
    {Sum, Seconds} = scope_trial:repeated(null, fun() -> send(Adder, Messages, Full, Last, 0) end),
    scope_trial:answer(Sum, Items),
    scope_trial:report(#{per_message_s => Seconds / Messages, per_item_s => Seconds / Items}).

-spec send(pid(), non_neg_integer(), [1], [1], non_neg_integer()) -> non_neg_integer().
send(_, 0, _, _, Sum) ->
    Sum;
send(Adder, Left, Full, Last, Sum) ->
    Adder ! {batch, if Left =:= 1 -> Last; true -> Full end},
    receive {sum, Part} -> send(Adder, Left - 1, Full, Last, Sum + Part) end.

-spec add_up(pid()) -> no_return().
add_up(Root) ->
    receive {batch, Items} -> Root ! {sum, lists:sum(Items)} end,
    add_up(Root).
