%% Each worker holds a number. A reduce brings their total to one worker;
%% a scan gives every worker the total of the numbers up to its own.
-module(scope_reduce).
-export([run/1, worker/0]).

%% The workers are numbered from 0, and the cost is in milliseconds.
-type team() :: #{workers := tuple(), size := pos_integer(), cost := non_neg_integer(),
                  sent := counters:counters_ref(), result := total | prefixes}.
-type number_in_team() :: non_neg_integer().

-spec run(#{processes := pos_integer(), shape := chain | tree, result := total | prefixes,
            message_cost := number()}) -> ok.
run(#{processes := Size, shape := Shape, result := Result, message_cost := Cost}) ->
    Workers = [spawn_link(?MODULE, worker, []) || _ <- lists:seq(1, Size)],
    {module, _} = code:ensure_loaded(timer),
    Sent = counters:new(1, []),
    Team = #{workers => list_to_tuple(Workers), size => Size, cost => round(1000 * Cost),
             sent => Sent, result => Result},
    {Sums, _} = scope_trial:timed(null, fun() -> collect(Workers, Shape, Team) end),
    Expected = case Result of
                   total -> [triangle(Size)];
                   prefixes -> [triangle(N) || N <- lists:seq(1, Size)]
               end,
    scope_trial:answer(lists:sum([Sum || Sum <- Sums, Sum =/= none]), lists:sum(Expected)),
    scope_trial:report(#{messages => counters:get(Sent, 1)}).

-spec collect([pid()], chain | tree, team()) -> [pos_integer() | none].
collect(Workers, Shape, Team) ->
    Start = fun(Worker, Me) -> Worker ! {start, self(), Me, Shape, Team}, Me + 1 end,
    _ = lists:foldl(Start, 0, Workers),
    [receive {done, Worker, Sum} -> Sum end || Worker <- Workers].

%% Worker Me holds the number Me + 1.
-spec worker() -> term().
worker() ->
    receive
        {start, Root, Me, chain, Team} -> Root ! {done, self(), chain(Me, Team)};
        {start, Root, Me, tree, #{result := total} = Team} -> Root ! {done, self(), reduce(Me, 1, Me + 1, Team)};
        {start, Root, Me, tree, Team} -> Root ! {done, self(), scan(Me, 1, Me + 1, Team) + Me + 1}
    end.

%% Each worker adds its number to what came from the left, and passes that on.
-spec chain(number_in_team(), team()) -> pos_integer() | none.
chain(Me, #{size := Size, result := Result} = Team) ->
    Sum = Me + 1 + if Me =:= 0 -> 0; true -> take(partial, Me - 1) end,
    IsLast = Me + 1 =:= Size,
    _ = IsLast orelse give(partial, Me, Me + 1, Sum, Team),
    if IsLast; Result =:= prefixes -> Sum; true -> none end.

%% In each round half of the workers that are left give their sums to the other half.
-spec reduce(number_in_team(), pos_integer(), pos_integer(), team()) -> pos_integer() | none.
reduce(_, Stride, Sum, #{size := Size}) when Stride >= Size ->
    Sum;
reduce(Me, Stride, Sum, Team) when Me band Stride =/= 0 ->
    give(up, Me, Me - Stride, Sum, Team),
    none;
reduce(Me, Stride, Sum, #{size := Size} = Team) when Me + Stride >= Size ->
    reduce(Me, 2 * Stride, Sum, Team);
reduce(Me, Stride, Sum, Team) ->
    reduce(Me, 2 * Stride, Sum + take(up, Me + Stride), Team).

%% Sums go up the tree as in a reduce. On the way back, each worker learns the
%% total of all that is left of it, which this returns.
-spec scan(number_in_team(), pos_integer(), pos_integer(), team()) -> non_neg_integer().
scan(_, Stride, _, #{size := Size}) when Stride >= Size ->
    0;
scan(Me, Stride, Sum, Team) when Me band Stride =/= 0 ->
    give(up, Me, Me - Stride, Sum, Team),
    take(down, Me - Stride);
scan(Me, Stride, Sum, #{size := Size} = Team) when Me + Stride >= Size ->
    scan(Me, 2 * Stride, Sum, Team);
scan(Me, Stride, Sum, Team) ->
    Left = scan(Me, 2 * Stride, Sum + take(up, Me + Stride), Team),
    give(down, Me, Me + Stride, Left + Sum, Team),
    Left.

%% The sender sleeps through the cost, so that the shape decides the time however few the cores are.
-spec give(atom(), number_in_team(), number_in_team(), pos_integer(), team()) -> ok.
give(Tag, From, To, Sum, #{workers := Workers, cost := Cost, sent := Sent}) ->
    timer:sleep(Cost),
    counters:add(Sent, 1, 1),
    element(To + 1, Workers) ! {Tag, From, Sum},
    ok.

-spec take(atom(), number_in_team()) -> pos_integer().
take(Tag, From) ->
    receive {Tag, From, Sum} -> Sum end.

-spec triangle(pos_integer()) -> pos_integer().
triangle(N) ->
    N * (N + 1) div 2.
