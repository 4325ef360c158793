%% Adds up the processes of a full pass by class. The processes of a class have the same function, supervisor and
%% application, so the sums by any of those three can be made from the classes.
%%
%% What is remembered of each process is in a private ETS table, where no collection has to copy it.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_census).
-export([new_census/0, begin_census/1, count/2, end_census/1, supervisors/1]).
-export_type([census/0]).

%% Reading and counting a process, and finding the class of a new one, each cost so many full readings.
-define(PROCESS_WORK, 2).
-define(NEW_PROCESS_WORK, 4).
%% The VM's own record of a process.
-define(WORDS_PER_PROCESS, 95).
%% The smaller classes are sent as one.
-define(MOST_CLASSES, 500).
-define(MOST_SUPERVISORS, 1000).

%% `seen` has a row for each process: its pid, class, reductions, words and collections, and the millisecond at
%% which those were read. `sums` has one for each class, and `texts` holds the classes' names.
-type census() :: #{atom() => term()}.

-spec new_census() -> census().
new_census() ->
    #{seen => none, earlier => none, sums => none, began => none, began_before => none,
      applications => #{}, texts => #{}, counts => #{}, supervisors => []}.

%% A pass that is under way is given up, but its readings are kept.
-spec begin_census(census()) -> census().
begin_census(#{sums := none, seen := Seen, began := Began} = Census) ->
    New = fun() -> ets:new(spawnscope, [private]) end,
    Masters = ets:select(ac_tab, [{{{application_master, '$1'}, '$2'}, [], [{{'$2', '$1'}}]}]),
    Census#{seen := New(), earlier := if Seen =:= none -> New(); true -> Seen end, sums := New(),
            began := erlang:monotonic_time(millisecond), began_before := Began,
            applications := maps:from_list(Masters)};
begin_census(#{sums := Sums, seen := Seen, earlier := Earlier} = Census) ->
    true = ets:insert(Earlier, ets:tab2list(Seen)),
    _ = [ets:delete(Table) || Table <- [Seen, Sums]],
    %% Some births have been forgotten, so the next census has no rates.
    begin_census(Census#{sums := none, seen := Earlier, began := none, counts := #{}}).

%% Returns the rows with their rates, and the work that was done.
-spec count([scope_scan:row()], census()) -> {[scope_scan:row()], pos_integer(), census()}.
count(Rows, #{seen := Seen, earlier := Earlier, sums := Sums, began_before := BeganBefore} = Census) ->
    Now = erlang:monotonic_time(millisecond),
    Pids = scope_bulk:column(1, Rows),
    Paired = lists:zip(Rows, lists:zipwith(fun ets:take/2, lists:duplicate(length(Pids), Earlier), Pids)),
    New = scope_bulk:select(Paired, [{{'$1', []}, [], ['$1']}]),
    {Classes, Named} = classify(New, Census),
    %% A new process began from nothing, and is taken to have done so when the last pass began.
    Since = if BeganBefore =:= none -> Now - (1 bsl 58); true -> BeganBefore end,
    Born = scope_bulk:select(lists:zip(New, Classes), [{{'$1', '$2'}, [], [{{'$1', [{{0, '$2', 0, 0, 0, Since}}], 1}}]}]),
    Known = scope_bulk:select(Paired, [{{'$1', ['$2']}, [], [{{'$1', ['$2'], 0}}]}]),
    {Rated, Kept, Additions} = lists:unzip3(scope_bulk:select(Born ++ Known, comparison(Now, Sums))),
    true = ets:insert(Seen, Kept),
    _ = lists:zipwith(fun erlang:apply/2, lists:duplicate(length(Additions), fun ets:update_counter/4), Additions),
    {Rated, 1 + ?PROCESS_WORK * length(Rows) + ?NEW_PROCESS_WORK * length(New), Named}.

%% Takes {Row, [what was seen of it before], 1 if it is new}. Gives the row with its rates, what to remember of it,
%% and the arguments that add it to its class.
-spec comparison(integer(), ets:table()) -> [tuple()].
comparison(Now, Sums) ->
    {Pid, Reductions, Mailbox, Heap, Binaries, Collections, InUse} = {'$1', '$2', '$3', '$4', '$5', '$6', '$7'},
    {Class, OldReductions, OldWords, OldCollections, Then, IsNew} = {'$10', '$11', '$12', '$13', '$14', '$15'},
    Head = {{Pid, Reductions, Mailbox, Heap, Binaries, Collections, '_', '_', InUse},
            [{'_', Class, OldReductions, OldWords, OldCollections, Then}], IsNew},
    Words = {'+', Heap, Binaries},
    Rate = fun(Change, Unit) -> {'div', {'*', Change, 1000 * Unit}, {'-', Now + 1, Then}} end,
    Work = Rate({'-', Reductions, OldReductions}, 1),
    Rated = {{Pid, Reductions, Mailbox, Heap, Binaries, Collections, Work, Rate({'-', Words, OldWords}, 1), InUse}},
    Kept = {{Pid, Class, Reductions, Words, Collections, Now}},
    Clause = fun(Guards, Collected) ->
                 Additions = [{{2, 1}}, {{3, Heap}}, {{4, InUse}}, {{5, Binaries}}, {{6, Mailbox}}, {{7, Work}},
                              {{8, Rate(Collected, 1000)}}, {{9, IsNew}}],
                 {Head, Guards, [{{Rated, Kept, [{const, Sums}, Class, Additions, {const, no_sums(0)}]}}]}
             end,
    %% A major collection resets the count of minor ones.
    [Clause([{'>=', Collections, OldCollections}], {'-', Collections, OldCollections}), Clause([], Collections)].

%% A class's count, heap, heap in use, binaries, mailbox, reductions a second, collections in 1000 s and births.
-spec no_sums(non_neg_integer()) -> tuple().
no_sums(Class) ->
    {Class, 0, 0, 0, 0, 0, 0, 0, 0}.

%% The class of each row, as a hash.
-spec classify([scope_scan:row()], census()) -> {[non_neg_integer()], census()}.
classify([], Census) ->
    {[], Census};
classify(Rows, #{applications := Applications, texts := Texts, supervisors := Supervisors} = Census) ->
    Pids = scope_bulk:column(1, Rows),
    Kinds = scope_names:kinds(Pids),
    Item = fun(Name) ->
               Infos = scope_bulk:map_with(fun erlang:process_info/2, Pids, Name),
               scope_bulk:select(Infos, [{{'_', '$1'}, [], ['$1']}, {'_', [], [undefined]}])
           end,
    %% Releases before OTP 25 do not know a process's parent.
    Parents = try Item(parent) catch error:badarg -> lists:duplicate(length(Pids), undefined) end,
    Local = scope_bulk:select(lists:usort(Parents), [{'$1', [{is_pid, '$1'}, {'=:=', {node, '$1'}, {node}}], ['$1']}]),
    OnlySupervisors = [{{'_', {supervisor, '_'}}, [], ['$_']}],
    Above = maps:from_list(scope_bulk:select(lists:zip(Local, scope_names:kinds(Local)), OnlySupervisors)),
    Classes = lists:zip3(Kinds, scope_bulk:lookup(Parents, Above, none),
                         scope_bulk:lookup(Item(group_leader), Applications, [])),
    Hashes = scope_bulk:map_with(fun erlang:phash2/2, Classes, 1 bsl 32),
    Unknown = maps:without(maps:keys(Texts), maps:from_list(lists:zip(Hashes, Classes))),
    Found = scope_bulk:column(1, scope_bulk:select(lists:zip(Pids, Kinds), OnlySupervisors)),
    {Hashes, Census#{texts := maps:merge(Texts, maps:map(fun(_, Class) -> class_text(Class) end, Unknown)),
                     supervisors := lists:sublist(Supervisors ++ Found, ?MOST_SUPERVISORS)}}.

-spec class_text({scope_names:kind(), scope_names:kind() | none, atom() | []}) -> tuple().
class_text({Kind, Above, Application}) ->
    {scope_names:kind_text(Kind), tuple_size(Kind) =:= 2,
     if Above =:= none -> null; true -> scope_names:kind_text(Above) end,
     if Application =:= [] -> null; true -> atom_to_binary(Application) end}.

%% A class whose last process has died is sent once more, with its deaths.
-spec end_census(census()) -> {map(), census()}.
end_census(#{earlier := Earlier, sums := Sums, texts := Texts, counts := Counts, began_before := BeganBefore,
             supervisors := Supervisors} = Census) ->
    Living = ets:tab2list(Sums),
    _ = [ets:delete(Table) || Table <- [Earlier, Sums]],
    NowCounts = maps:from_list(lists:zip(scope_bulk:column(1, Living), scope_bulk:column(2, Living))),
    Extinct = [no_sums(Hash) || Hash <- maps:keys(Counts) -- maps:keys(NowCounts)],
    All = lists:reverse(lists:keysort(3, Living)) ++ Extinct,
    Hashes = scope_bulk:column(1, All),
    Word = erlang:system_info(wordsize),
    {Count, Heap, InUse, Binaries, Mailbox, Work, Collections, Births} = {'$1', '$2', '$3', '$4', '$5', '$6', '$7', '$8'},
    {Text, OldCount} = {['$10', '$11', '$12', '$13'], '$20'},
    Head = {{'_', Count, Heap, InUse, Binaries, Mailbox, Work, Collections, Births}, list_to_tuple(Text), OldCount},
    Row = Text ++ [[Count, {'*', Word, {'+', Heap, {'*', Count, ?WORDS_PER_PROCESS}}}, {'*', Word, InUse},
                    {'*', Word, Binaries}, Mailbox, Work, {'/', Collections, 1000}, Births,
                    {'-', {'+', OldCount, Births}, Count}]],
    Before = scope_bulk:lookup(Hashes, Counts, 0),
    Rows = scope_bulk:select(lists:zip3(All, scope_bulk:lookup(Hashes, Texts, none), Before), [{Head, [], [Row]}]),
    Alive = scope_bulk:select(lists:zip(Supervisors, lists:map(fun erlang:is_process_alive/1, Supervisors)),
                              [{{'$1', true}, [], ['$1']}]),
    {#{classes => bounded_classes(Rows), has_rates => BeganBefore =/= none},
     Census#{earlier := none, sums := none, counts := NowCounts, texts := maps:with(maps:keys(NowCounts), Texts),
             supervisors := Alive}}.

-spec bounded_classes([list()]) -> [list()].
bounded_classes(Rows) when length(Rows) =< ?MOST_CLASSES ->
    Rows;
bounded_classes(Rows) ->
    {Largest, Others} = lists:split(?MOST_CLASSES, Rows),
    Figures = lists:map(fun erlang:list_to_tuple/1, lists:map(fun lists:last/1, Others)),
    Sums = [lists:sum(scope_bulk:column(Column, Figures)) || Column <- lists:seq(1, tuple_size(hd(Figures)))],
    [[<<"(others)">>, false, null, null, Sums] | Largest].

-spec supervisors(census()) -> [pid()].
supervisors(#{supervisors := Supervisors}) ->
    Supervisors.
