%% The pids of a large node, in numbered slices. They are kept in a private ETS table, since on the probe's heap the
%% collections that copy them would cost as much as reading the processes.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_pids).
-export([list_pids/1, slice_count/1, pid_slice/2]).

-define(SLICE, 2000).

-spec list_pids(ets:table()) -> ok.
list_pids(Table) ->
    true = ets:delete_all_objects(Table),
    store_slices(Table, 0, processes()).

-spec store_slices(ets:table(), non_neg_integer(), [pid()]) -> ok.
store_slices(_, _, []) ->
    ok;
store_slices(Table, Number, Pids) ->
    {Slice, Others} = scope_bulk:take(?SLICE, Pids),
    true = ets:insert(Table, {Number, Slice}),
    store_slices(Table, Number + 1, Others).

%% The first call makes the first list.
-spec slice_count(ets:table()) -> pos_integer().
slice_count(Table) ->
    _ = ets:info(Table, size) =:= 0 andalso list_pids(Table),
    ets:info(Table, size).

%% The numbers go round, from 0.
-spec pid_slice(ets:table(), non_neg_integer()) -> [pid()].
pid_slice(Table, Number) ->
    ets:lookup_element(Table, Number rem slice_count(Table), 2).
