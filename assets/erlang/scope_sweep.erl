%% Looks for the few processes in trouble on a node that is too large to be read in full within seconds.
%%
%% A quick sweep reads only reductions and mailbox, which is five times cheaper, and then reads in full those
%% that stand out in their slice. A process cannot leak without running, so that finds most. Those that have run more
%% than is usual are read again a little later, to find who runs now. A slow sweep reads every process in full.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_sweep).
-export([new_sweep/1, sweep_quickly/3, sweep_slowly/1, share_swept/1]).
-export_type([sweep/0]).

%% So many of a slice are read in full for their reductions, and for their mailbox.
-define(MOST_BUSY, 15).
-define(MOST_CLOGGED, 40).
%% What is usual in a slice is the median of so many.
-define(SAMPLE, 15).
-define(READ_AT_ONCE, 500).

%% `quick` and `slow` count the slices that each sweep has read. `again` has what awaits its second reading: the
%% millisecond of the first, and the pids with their reductions.
-type sweep() :: #{pids := ets:table(), quick := non_neg_integer(), slow := non_neg_integer(),
                   again := [{integer(), [pid()], [integer()]}]}.
%% A pid, the reductions that it has gained, its mailbox, and all its reductions.
-type glance() :: {pid(), integer(), integer(), integer()}.

-spec new_sweep(ets:table()) -> sweep().
new_sweep(Pids) ->
    #{pids => Pids, quick => 0, slow => 0, again => []}.

%% Reads at most so many slices, each once. The second readings come first, and take up to a third of that. A process
%% that is at work is given at least the rate Enough, which keeps it among the leaders until its true rate is known.
-spec sweep_quickly(pos_integer(), number(), sweep()) -> {[scope_scan:row()], sweep()}.
sweep_quickly(Slices, Enough, #{pids := Table, quick := Done, again := Again} = Sweep) ->
    Now = erlang:monotonic_time(millisecond),
    {Due, Later} = scope_bulk:take(2 * Slices div 3, Again),
    Second = [chosen(glances(Pids, Before), 1000 / max(1, Now - Then)) || {Then, Pids, Before} <- Due],
    %% A second reading covers about half a slice.
    Count = min(Slices - length(Due) div 2, scope_pids:slice_count(Table)),
    {First, Kept} = lists:unzip([first_reading(scope_pids:pid_slice(Table, Number)) || Number <- lists:seq(Done, Done + Count - 1)]),
    {with_rates(lists:append(First ++ Second), Enough), Sweep#{quick := Done + Count, again := Later ++ lists:append(Kept)}}.

%% Reads one slice.
-spec sweep_slowly(sweep()) -> {[scope_scan:row()], sweep()}.
sweep_slowly(#{pids := Table, slow := Done} = Sweep) ->
    Pids = scope_pids:pid_slice(Table, Done),
    Rows = [scope_scan:read_in_full(lists:sublist(Pids, From, ?READ_AT_ONCE)) || From <- lists:seq(1, length(Pids), ?READ_AT_ONCE)],
    {lists:append(Rows), Sweep#{slow := Done + 1}}.

%% How much of the node the slow sweep has read.
-spec share_swept(sweep()) -> number().
share_swept(#{slow := 0}) -> 0;
share_swept(#{pids := Table, slow := Done}) -> min(1, Done / scope_pids:slice_count(Table)).

-spec first_reading([pid()]) -> {[{pid(), number()}], [{integer(), [pid()], [integer()]}]}.
first_reading(Pids) ->
    case glances(Pids, lists:duplicate(length(Pids), 0)) of
        [] -> {[], []};
        Glances ->
            {chosen(Glances, 0),
             [{erlang:monotonic_time(millisecond), scope_bulk:column(1, Glances), scope_bulk:column(4, Glances)}]}
    end.

%% Leaves out those that have an empty mailbox, and have gained no more than is usual.
-spec glances([pid()], [integer()]) -> [glance()].
glances(Pids, Before) ->
    All = lists:zip3(Pids, scope_bulk:map_with(fun erlang:process_info/2, Pids, [reductions, message_queue_len]), Before),
    {Head, Gain} = {{'$1', [{'_', '$2'}, {'_', '$3'}], '$4'}, {'-', '$2', '$4'}},
    Gains = scope_bulk:select(lists:sublist(All, length(All) div 2 + 1, ?SAMPLE), [{Head, [], [Gain]}]),
    Usual = if length(Gains) < ?SAMPLE -> 0; true -> lists:nth(?SAMPLE div 2 + 1, lists:sort(Gains)) end,
    scope_bulk:select(All, [{Head, [{'orelse', {'>', Gain, Usual}, {'>', '$3', 0}}], [{{'$1', Gain, '$3', '$2'}}]}]).

%% Those that stand out, each with its rate, which is its gain times PerSecond.
-spec chosen([glance()], number()) -> [{pid(), number()}].
chosen(Glances, PerSecond) ->
    scope_bulk:select(scope_bulk:largest(2, ?MOST_BUSY, Glances) ++ scope_bulk:largest(3, ?MOST_CLOGGED, Glances),
                      [{{'$1', '$2', '_', '_'}, [], [{{'$1', {'*', '$2', PerSecond}}}]}]).

-spec with_rates([{pid(), number()}], number()) -> [scope_scan:row()].
with_rates(Found, Enough) ->
    AtWork = {{{'$1', '$2'}, {'_', '$3'}}, [{'=/=', '$3', waiting}, {'<', '$2', Enough}], [{{'$1', Enough}}]},
    States = lists:zip(Found, scope_bulk:map_with(fun erlang:process_info/2, scope_bulk:column(1, Found), status)),
    Rates = maps:from_list(scope_bulk:select(States, [AtWork, {{'$1', '_'}, [], ['$1']}])),
    Rows = scope_scan:read_in_full(maps:keys(Rates)),
    lists:zipwith3(fun erlang:setelement/3, lists:duplicate(length(Rows), 7), Rows,
                   scope_bulk:lookup(scope_bulk:column(1, Rows), Rates, 0)).
