%% Reads the node's processes in passes, a slice at a time, and keeps those that lead in some figure.
%%
%% A pass normally makes the census of groups too. On a large node that takes minutes, so there the first full pass
%% does without, and every other pass is quick: it reads in full only the processes that stand out in their slice.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_scan).
-export([new_scan/1, scan_on/3, scan_all/1, find_leaders/1, read_in_full/1]).
-export_type([scan/0, row/0]).

%% Work is counted in full readings of a process, of about 2.5 microseconds, since a clock would also count the time
%% that the node waits for a core. So many quick readings cost as much as one.
-define(QUICK_FACTOR, 4).
%% Taking the list of all pids cannot be sliced. So many pids cost as much as a full reading.
-define(PIDS_FACTOR, 50).
-define(LARGE_NODE, 10000).
%% A quick pass reads one process in this many in full.
-define(BUSIEST_ONE_IN, 50).
-define(SAMPLE, 31).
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
-spec new_scan(pos_integer()) -> scan().
new_scan(Slice) ->
    #{slice => Slice, credit => 0, pending => [], left => 0, total => 0, kind => full, passes => 0,
      leaders => [], floors => #{}, scanned => 0, census => scope_census:new_census()}.

%% Does about that much more work, and stops at the end of a pass. Gives the census if one has ended.
-spec scan_on(number(), boolean(), scan()) -> {map(), scan()}.
scan_on(_, false, #{left := 0} = Scan) ->
    {#{}, Scan};
scan_on(Work, true, #{left := 0, kind := Last, scanned := Scanned} = Scan) ->
    Kind = case erlang:system_info(process_count) > ?LARGE_NODE of
               true when Last =/= quick -> quick;
               true when Scanned < 1 -> full;
               _ -> census
           end,
    scan_on(Work, true, begin_pass(Kind, Scan));
scan_on(Work, _, #{credit := Credit} = Scan) ->
    slices(Scan#{credit := min(Credit, 0) + Work}).

%% A whole census at once.
-spec scan_all(scan()) -> {map(), scan()}.
scan_all(Scan) ->
    #{total := Total} = Begun = begin_pass(census, Scan),
    slices(Begun#{credit := 100 * Total}).

%% Finds the leaders among all processes without a census, so that nothing is kept for each process.
-spec find_leaders(scan()) -> scan().
find_leaders(Scan) ->
    find_leaders_in(processes(), Scan#{scanned := 1}).

-spec find_leaders_in([pid()], scan()) -> scan().
find_leaders_in([], Scan) ->
    Scan;
find_leaders_in(Pids, #{slice := Slice} = Scan) ->
    Some = lists:sublist(Pids, Slice),
    find_leaders_in(lists:nthtail(length(Some), Pids), keep_leaders(read_in_full(Some), Scan)).

-spec begin_pass(quick | full | census, scan()) -> scan().
begin_pass(Kind, #{passes := Passes, credit := Credit, census := Census} = Scan) ->
    Pids = processes(),
    Count = length(Pids),
    Scan#{pending := Pids, left := Count, total := Count, kind := Kind, passes := Passes + 1,
          credit := min(Credit, 0) - Count div ?PIDS_FACTOR,
          census := if Kind =:= census -> scope_census:begin_census(Census); true -> Census end}.

-spec slices(scan()) -> {map(), scan()}.
slices(#{left := 0, kind := census, census := Census} = Scan) ->
    {Groups, Ended} = scope_census:end_census(Census),
    {#{census => Groups}, Scan#{census := Ended}};
slices(#{left := Left, credit := Credit} = Scan) when Left =:= 0; Credit =< 0 ->
    {#{}, Scan};
slices(#{kind := quick, pending := Pending, left := Left, slice := Slice, credit := Credit} = Scan) ->
    Size = min(Left, Slice * ?QUICK_FACTOR),
    {Pids, Rest} = lists:split(Size, Pending),
    Rows = standing_out(Pids, maps:get(7, maps:get(floors, Scan), 0)),
    slices(keep_leaders(Rows, Scan#{pending := Rest, left := Left - Size, credit := Credit - Size / ?QUICK_FACTOR}));
slices(#{pending := Pending, left := Left, total := Total, slice := Slice, credit := Credit, census := Census,
         scanned := Scanned, kind := Kind} = Scan) ->
    Size = min(Left, Slice),
    {Pids, Rest} = lists:split(Size, Pending),
    {Rows, Work, Counted} = case Kind of
                                census -> scope_census:count(read_in_full(Pids), Census);
                                full -> {read_in_full(Pids), Size, Census}
                            end,
    slices(keep_leaders(Rows, Scan#{pending := Rest, left := Left - Size, credit := Credit - Work, census := Counted,
                                    scanned := max(Scanned, 1 - (Left - Size) / Total)})).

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

%% A process cannot leak without running, so most of those chosen have the most reductions. One that is at work
%% right now is given a rate just above Floor, which keeps it among the leaders until its true rate is known.
-spec standing_out([pid()], number()) -> [row()].
standing_out(Pids, Floor) ->
    Read = fun(Some, Guards) ->
               Head = {'$1', [{'_', '$2'}, {'_', '$3'}, {'_', '$4'}]},
               Infos = scope_bulk:infos(Some, [reductions, message_queue_len, status]),
               scope_bulk:select(Infos, [{Head, Guards, [{{'$1', '$2', '$3', '$4'}}]}])
           end,
    Sample = Read(lists:sublist(Pids, max(1, length(Pids) div 2), ?SAMPLE), []),
    Usual = element(2, lists:last([{none, 0} | scope_bulk:largest(2, ?SAMPLE div 2, Sample)])),
    Rows = Read(Pids, [{'orelse', {'>', '$2', Usual}, {'>', '$3', 0}, {'=/=', '$4', waiting}}]),
    AtWork = scope_bulk:select(Rows, [{{'$1', '_', '_', '$2'}, [{'=/=', '$2', waiting}], ['$1']}]),
    Largest = scope_bulk:largest(2, max(10, length(Pids) div ?BUSIEST_ONE_IN), Rows) ++ scope_bulk:largest(3, 100, Rows),
    [setelement(7, Row, Floor + 1) || Row <- read_in_full(lists:sublist(AtWork, 10))]
        ++ read_in_full(lists:usort(scope_bulk:column(1, Largest))).

%% Leaves out the probe, and those that have died. Unlike `memory` and `binary`, the items that are read walk neither
%% the mailbox nor the binaries.
-spec read_in_full([pid()]) -> [row()].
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
