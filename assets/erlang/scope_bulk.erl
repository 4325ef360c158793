%% Operations on long lists that run at full speed even where their caller is interpreted.
%%
%% An interpreted fun takes some microseconds a call, which is too slow to run for every process. The probe
%% therefore maps only OTP's own functions over long lists, and does the rest with match specifications.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_bulk).
-export([select/2, map_with/3, infos/2, column/2, lookup/3, largest/3, take/2]).

-spec select([term()], [tuple()]) -> [term()].
select(Rows, Spec) ->
    ets:match_spec_run(Rows, ets:match_spec_compile(Spec)).

%% Calls Fun(Item, Second) for each item.
-spec map_with(fun((Item, Second) -> Result), [Item], Second) -> [Result].
map_with(Fun, Items, Second) ->
    lists:zipwith(Fun, Items, lists:duplicate(length(Items), Second)).

%% Each pid with its process_info/2, which is `undefined` for a process that has died.
-spec infos([pid()], atom() | [atom()]) -> [{pid(), term()}].
infos(Pids, Items) ->
    lists:zip(Pids, map_with(fun erlang:process_info/2, Pids, Items)).

-spec column(pos_integer(), [tuple()]) -> [term()].
column(Column, Rows) ->
    lists:zipwith(fun erlang:element/2, lists:duplicate(length(Rows), Column), Rows).

-spec lookup([term()], map(), term()) -> [term()].
lookup(Keys, Map, Default) ->
    Count = length(Keys),
    lists:zipwith3(fun maps:get/3, Keys, lists:duplicate(Count, Map), lists:duplicate(Count, Default)).

%% At most Count rows, with the largest in that column first, and only those that have a positive number there.
-spec largest(pos_integer(), pos_integer(), [Row]) -> [Row] when Row :: tuple().
largest(Column, Count, Rows) ->
    Cell = {element, Column, '$1'},
    Positive = select(Rows, [{'$1', [{is_number, Cell}, {'>', Cell, 0}], ['$1']}]),
    lists:sublist(lists:reverse(lists:keysort(Column, Positive)), Count).

%% The first Count items, or all if there are fewer, and the rest.
-spec take(non_neg_integer(), [Item]) -> {[Item], [Item]}.
take(Count, Items) ->
    First = lists:sublist(Items, Count),
    {First, lists:nthtail(length(First), Items)}.
