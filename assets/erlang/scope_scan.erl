%% Reads the node's processes in passes, a slice at a time, and keeps those that lead in some figure.
%%
%% Each pass makes a census. On a large node it reads only a sample, and the leaders come from scope_sweep.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_scan).
-export([new_scan/2, scan_on/3, scan_all/1, find_leaders/1, add_swept/3, rate_to_lead/1, read_in_full/1]).
-export_type([scan/0, row/0]).

%% Work is counted in full readings of a process, of about 2.5 microseconds, since a clock would also count the time
%% that the node waits for a core. Listing so many pids, or drawing the sample from so many, costs as much as one.
-define(PIDS_FACTOR, 50).
-define(DRAWS_FACTOR, 25).
-define(MOST_NAMED, 500).
%% How many leaders are kept for each column of a row. They are more than are listed, since the mailbox that grows
%% need not be the longest yet, nor the process that is busy now the one with the most reductions.
-define(LEADERS, [{2, 30}, {3, 100}, {4, 15}, {5, 15}, {7, 30}, {8, 15}]).

%% A tuple, for lists:keysort/2 and match specifications. Sizes are in words, and a rate is 0 while it is unknown.
-type row() :: {pid(), Reductions :: integer(), Mailbox :: integer(), Heap :: integer(), Binaries :: integer(),
                MinorCollections :: integer(), ReductionsPerSecond :: number(), GrowthPerSecond :: number(),
                HeapInUse :: integer()}.
%% `scanned` is the share of the processes that have been read in full at least once.
-type scan() :: #{leaders := [row()], census := scope_census:census(), scanned := number(), atom() => term()}.

%% A longer slice saves time where this is interpreted, and a shorter one saves memory.
-spec new_scan(pos_integer(), ets:table()) -> scan().
new_scan(Slice, Pids) ->
    #{slice => Slice, pids => Pids, credit => 0, pending => [], left => 0, total => 0, one_in => 1, certain => [], passes => 0,
      leaders => [], floors => #{}, scanned => 0, census => scope_census:new_census()}.

%% Does about that much more work, and stops at the end of a pass. Gives the census if one has ended. Between two
%% passes it begins one that reads one process in OneIn, unless told to `rest`.
-spec scan_on(number(), pos_integer() | rest, scan()) -> {map(), scan()}.
scan_on(_, rest, #{left := 0} = Scan) ->
    {#{}, Scan};
scan_on(Work, OneIn, #{left := 0} = Scan) ->
    scan_on(Work, rest, begin_pass(OneIn, Scan));
scan_on(Work, _, #{credit := Credit} = Scan) ->
    slices(Scan#{credit := min(Credit, 0) + Work}).

%% A whole census at once.
-spec scan_all(scan()) -> {map(), scan()}.
scan_all(Scan) ->
    #{total := Total} = Begun = begin_pass(1, Scan),
    slices(Begun#{credit := 100 * Total}).

%% Finds the leaders among all processes without a census, so that nothing is kept for each process.
-spec find_leaders(scan()) -> scan().
find_leaders(Scan) ->
    find_leaders_in(processes(), Scan#{scanned := 1}).

-spec find_leaders_in([pid()], scan()) -> scan().
find_leaders_in([], Scan) ->
    Scan;
find_leaders_in(Pids, #{slice := Slice} = Scan) ->
    {Some, Others} = scope_bulk:take(Slice, Pids),
    find_leaders_in(Others, keep_leaders(read_in_full(Some), Scan)).

%% A leader keeps its own row, which has better rates. Share is how much of the node the sweep has read in full.
-spec add_swept([row()], number(), scan()) -> scan().
add_swept([], _, Scan) ->
    Scan;
add_swept(Rows, Share, #{leaders := Leaders, scanned := Scanned} = Scan) ->
    keep_leaders(Leaders ++ Rows, Scan#{scanned := max(Scanned, Share)}).

%% The reductions a second that make a process a leader.
-spec rate_to_lead(scan()) -> number().
rate_to_lead(#{leaders := Leaders}) ->
    {_, Count} = lists:keyfind(7, 1, ?LEADERS),
    1 + lists:last([0 | scope_bulk:column(7, scope_bulk:largest(7, Count, Leaders))]).

%% A pass over a sample goes through the numbers of scope_pids' slices. No sample can stand for the leaders, the
%% supervisors or the registered processes, so those are counted for certain.
-spec begin_pass(pos_integer(), scan()) -> scan().
begin_pass(1, #{census := Census} = Scan) ->
    with_pending(processes(), 0, Scan#{one_in := 1, census := scope_census:begin_census(1, Census)});
begin_pass(OneIn, #{census := Census, leaders := Leaders, pids := Table} = Scan) ->
    Named = lists:filter(fun erlang:is_pid/1, lists:map(fun erlang:whereis/1, lists:sublist(registered(), ?MOST_NAMED))),
    Certain = lists:usort(scope_bulk:column(1, Leaders) ++ scope_census:supervisors(Census) ++ Named),
    {_, Work, Begun} = scope_census:count(read_in_full(Certain), certain, scope_census:begin_census(OneIn, Census)),
    scope_pids:list_pids(Table),
    with_pending(lists:seq(1, scope_pids:slice_count(Table)), Work, Scan#{one_in := OneIn, certain := Certain, census := Begun}).

-spec with_pending([pid() | pos_integer()], non_neg_integer(), scan()) -> scan().
with_pending(Pending, Work, #{passes := Passes, credit := Credit} = Scan) ->
    Scan#{pending := Pending, left := length(Pending), total := length(Pending), passes := Passes + 1,
          credit := min(Credit, 0) - Work - erlang:system_info(process_count) div ?PIDS_FACTOR}.

-spec slices(scan()) -> {map(), scan()}.
slices(#{left := 0, census := Census} = Scan) ->
    {Groups, Ended} = scope_census:end_census(Census),
    {#{census => Groups}, Scan#{census := Ended}};
slices(#{credit := Credit} = Scan) when Credit =< 0 ->
    {#{}, Scan};
slices(#{one_in := 1, pending := Pending, left := Left, total := Total, slice := Slice, credit := Credit,
         census := Census, scanned := Scanned} = Scan) ->
    {Pids, Rest} = scope_bulk:take(Slice, Pending),
    {Rows, Work, Counted} = scope_census:count(read_in_full(Pids), drawn, Census),
    NowLeft = Left - length(Pids),
    slices(keep_leaders(Rows, Scan#{pending := Rest, left := NowLeft, credit := Credit - Work, census := Counted,
                                    scanned := max(Scanned, 1 - NowLeft / Total)}));
%% A hash draws the same processes every time, so that their rates are known, and growth is not lost in chance. None
%% becomes a leader here, since that would take the largest out of the sample.
slices(#{one_in := OneIn, pending := Pending, left := Left, credit := Credit, census := Census, certain := Certain,
         pids := Table} = Scan) ->
    {Numbers, Rest} = scope_bulk:take(OneIn div 4, Pending),
    {Drawn, Draws} = lists:unzip([draw(OneIn, scope_pids:pid_slice(Table, Number)) || Number <- Numbers]),
    {_, Work, Counted} = scope_census:count(read_in_full(lists:append(Drawn) -- Certain), drawn, Census),
    slices(Scan#{pending := Rest, left := Left - length(Numbers), census := Counted,
                 credit := Credit - Work - lists:sum(Draws) div ?DRAWS_FACTOR}).

-spec draw(pos_integer(), [pid()]) -> {[pid()], non_neg_integer()}.
draw(OneIn, Pids) ->
    {proplists:get_all_values(0, lists:zip(scope_bulk:map_with(fun erlang:phash2/2, Pids, OneIn), Pids)), length(Pids)}.

%% To save sorting, the rows that beat no leader are dropped first.
-spec keep_leaders([row()], scan()) -> scan().
keep_leaders(Rows, #{leaders := Leaders, floors := Floors} = Scan) ->
    Beats = [{'>', {element, Column, '$1'}, maps:get(Column, Floors, 0)} || {Column, _} <- ?LEADERS],
    case scope_bulk:select(Rows, [{'$1', [list_to_tuple(['orelse' | Beats])], ['$1']}]) of
        [] ->
            Scan;
        Rivals ->
            All = lists:ukeysort(1, Rivals ++ Leaders),
            Tops = [{Column, Count, scope_bulk:largest(Column, Count, All)} || {Column, Count} <- ?LEADERS],
            Scan#{leaders := lists:usort(lists:append(scope_bulk:column(3, Tops))),
                  floors := maps:from_list([{Column, element(Column, lists:last(Top))}
                                            || {Column, Count, Top} <- Tops, length(Top) =:= Count])}
    end.

%% Leaves out the probe, and those that have died. Unlike `memory` and `binary`, the items that are read walk neither
%% the mailbox nor the binaries.
-spec read_in_full([pid()]) -> [row()].
read_in_full([]) ->
    [];
read_in_full(Pids) ->
    Items = [reductions, message_queue_len, garbage_collection_info, garbage_collection],
    Variables = #{old_heap_block_size => '$4', heap_block_size => '$5', mbuf_size => '$6',
                  bin_vheap_size => '$7', bin_old_vheap_size => '$8', minor_gcs => '$9',
                  heap_size => '$10', old_heap_size => '$11'},
    %% Releases differ in the keys of the last two items, so the pattern is made from the probe's own.
    Pattern = fun(Pairs) ->
                  Keys = scope_bulk:column(1, Pairs),
                  {'_', lists:zip(Keys, scope_bulk:lookup(Keys, Variables, '_'))}
              end,
    [_, _, {_, Sizes}, {_, Collections}] = process_info(self(), Items),
    Head = {'$1', [{'_', '$2'}, {'_', '$3'}, Pattern(Sizes), Pattern(Collections)]},
    Row = {{'$1', '$2', '$3', {'+', '$4', {'+', '$5', '$6'}}, {'+', '$7', '$8'}, '$9', 0, 0,
            {'+', '$10', {'+', '$11', '$6'}}}},
    scope_bulk:select(scope_bulk:infos(Pids, Items), [{Head, [{'=/=', '$1', self()}], [Row]}]).
