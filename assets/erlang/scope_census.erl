%% Adds up the processes of a pass by class. The processes of a class have the same function, supervisor and
%% application, so the sums by any of those three can be made from the classes.
%%
%% A process that was drawn as one in N counts N times, and adds to the variance of each sum (Horvitz and Thompson).
%% What is remembered of each process is in a private ETS table, where no collection has to copy it.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_census).
-export([new_census/0, begin_census/2, count/3, end_census/1, supervisors/1]).
-export_type([census/0]).

%% Reading and counting a process, and finding the class of a new one, each cost so many full readings.
-define(PROCESS_WORK, 2).
-define(NEW_PROCESS_WORK, 4).
%% The VM's own record of a process.
-define(WORDS_PER_PROCESS, 95).
%% The smaller classes are sent as one.
-define(MOST_CLASSES, 500).
-define(MOST_SUPERVISORS, 1000).

%% `seen` has a row for each process: its pid, class, reductions, words and collections, the millisecond at which
%% those were read, and how many deaths its own stands for. `sums` has one for each class, and `texts` their names.
-type census() :: #{atom() => term()}.

-spec new_census() -> census().
new_census() ->
    #{seen => none, earlier => none, sums => none, began => none, began_before => none, one_in => 1,
      applications => #{}, texts => #{}, supervisors => []}.

%% A pass that is under way is given up, but its readings are kept. Only a whole pass over the same sample gives rates.
-spec begin_census(pos_integer(), census()) -> census().
begin_census(OneIn, #{sums := none, seen := Seen, began := Began, one_in := OneInBefore} = Census) ->
    New = fun() -> ets:new(spawnscope, [private]) end,
    Masters = ets:select(ac_tab, [{{{application_master, '$1'}, '$2'}, [], [{{'$2', '$1'}}]}]),
    Census#{seen := New(), earlier := if Seen =:= none -> New(); true -> Seen end, sums := New(), one_in := OneIn,
            began := erlang:monotonic_time(millisecond), began_before := if OneIn =:= OneInBefore -> Began; true -> none end,
            applications := maps:from_list(Masters)};
begin_census(OneIn, #{sums := Sums, seen := Seen, earlier := Earlier} = Census) ->
    true = ets:insert(Earlier, ets:tab2list(Seen)),
    _ = [ets:delete(Table) || Table <- [Seen, Sums]],
    begin_census(OneIn, Census#{sums := none, seen := Earlier, began := none}).

%% Returns the rows with their rates, and the work that was done. A process that is counted for `certain` stands only
%% for itself. It joins and leaves the census while it lives, so it is neither born nor dies.
-spec count([scope_scan:row()], certain | drawn, census()) -> {[scope_scan:row()], non_neg_integer(), census()}.
count([], _, Census) ->
    {[], 0, Census};
count(Rows, How, #{seen := Seen, earlier := Earlier, sums := Sums, began_before := BeganBefore, one_in := OneIn} = Census) ->
    Now = erlang:monotonic_time(millisecond),
    Pids = scope_bulk:column(1, Rows),
    Paired = lists:zip(Rows, lists:zipwith(fun ets:take/2, lists:duplicate(length(Pids), Earlier), Pids)),
    New = scope_bulk:select(Paired, [{{'$1', []}, [], ['$1']}]),
    {Classes, Named} = classify(New, Census),
    {Weight, Lives} = if How =:= certain -> {1, 0}; true -> {OneIn, 1} end,
    %% A new process began from nothing, and is taken to have done so when the last pass began.
    Since = if BeganBefore =:= none; How =:= certain -> Now - (1 bsl 58); true -> BeganBefore end,
    Born = scope_bulk:select(lists:zip(New, Classes), [{{'$1', '$2'}, [], [{{'$1', [{{0, '$2', 0, 0, 0, Since, 0}}], Lives}}]}]),
    Known = scope_bulk:select(Paired, [{{'$1', ['$2']}, [], [{{'$1', ['$2'], 0}}]}]),
    {Rated, Kept, Additions} = lists:unzip3(scope_bulk:select(Born ++ Known, comparison(Now, Sums, Weight, Lives))),
    true = ets:insert(Seen, Kept),
    add_up(Additions),
    {Rated, ?PROCESS_WORK * length(Rows) + ?NEW_PROCESS_WORK * length(New), Named}.

%% Takes {Row, [what was seen of it before], 1 if it was born}. Gives the row with its rates, what to remember of it,
%% and the arguments that add it to its class.
-spec comparison(integer(), ets:table(), pos_integer(), 0 | 1) -> [tuple()].
comparison(Now, Sums, Weight, Lives) ->
    Rate = fun(Change, Unit) -> {'div', {'*', Change, 1000 * Unit}, {'-', Now + 1, '$14'}} end,
    {Pid, Reductions, Mailbox, Heap, Binaries, Collections, InUse} = {'$1', '$2', '$3', '$4', '$5', '$6', '$7'},
    {Class, OldReductions, OldWords, OldCollections, IsBorn} = {'$10', '$11', '$12', '$13', '$15'},
    Head = {{Pid, Reductions, Mailbox, Heap, Binaries, Collections, '_', '_', InUse},
            [{'_', Class, OldReductions, OldWords, OldCollections, '$14', '_'}], IsBorn},
    Words = {'+', Heap, Binaries},
    Work = Rate({'-', Reductions, OldReductions}, 1),
    Rated = {{Pid, Reductions, Mailbox, Heap, Binaries, Collections, Work, Rate({'-', Words, OldWords}, 1), InUse}},
    Kept = {{Pid, Class, Reductions, Words, Collections, Now, Lives * Weight}},
    Clause = fun(Guards, Collected) ->
                 Figures = [1, {'+', Heap, ?WORDS_PER_PROCESS}, InUse, Binaries, Mailbox, Work, Rate(Collected, 1000), IsBorn],
                 {Head, Guards, [{{Rated, Kept, [{const, Sums}, Class, increments(2, Figures, Weight), {const, no_sums()}]}}]}
             end,
    %% A major collection resets the count of minor ones.
    [Clause([{'>=', Collections, OldCollections}], {'-', Collections, OldCollections}), Clause([], Collections)].

%% A class, its nine sums, and their variances. The sums are the count, the words of memory, of heap in use and of
%% binaries, the mailbox, reductions a second, collections in 1000 s, births and deaths.
-spec no_sums() -> tuple().
no_sums() ->
    erlang:make_tuple(19, 0).

%% For a match specification: what ets:update_counter/4 adds to the sums from the place First on.
-spec increments(pos_integer(), list(), pos_integer() | atom()) -> [tuple()].
increments(First, Figures, Weight) ->
    Placed = lists:zip(lists:seq(First, First + length(Figures) - 1), Figures),
    [{{Place, {'*', Weight, Figure}}} || {Place, Figure} <- Placed]
        ++ [{{Place + 9, {'*', {'*', Weight, {'-', Weight, 1}}, {'*', Figure, Figure}}}} || Weight =/= 1, {Place, Figure} <- Placed].

-spec add_up([list()]) -> ok.
add_up(Additions) ->
    _ = lists:zipwith(fun erlang:apply/2, lists:duplicate(length(Additions), fun ets:update_counter/4), Additions),
    ok.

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
    Found = scope_bulk:column(1, scope_bulk:select(lists:zip(Pids, Kinds), OnlySupervisors)) ++ maps:keys(Above),
    {Hashes, Census#{texts := maps:merge(Texts, maps:map(fun(_, Class) -> class_text(Class) end, Unknown)),
                     supervisors := lists:sublist(Supervisors ++ (lists:usort(Found) -- Supervisors), ?MOST_SUPERVISORS)}}.

-spec class_text({scope_names:kind(), scope_names:kind() | none, atom() | []}) -> tuple().
class_text({Kind, Above, Application}) ->
    {scope_names:kind_text(Kind), tuple_size(Kind) =:= 2,
     if Above =:= none -> null; true -> scope_names:kind_text(Above) end,
     if Application =:= [] -> null; true -> atom_to_binary(Application) end}.

%% Those that the pass has not come upon have died. A class whose last process has died is sent once more.
-spec end_census(census()) -> {map(), census()}.
end_census(#{earlier := Earlier, sums := Sums, texts := Texts, began_before := BeganBefore, one_in := OneIn,
             supervisors := Supervisors} = Census) ->
    Death = [{const, Sums}, '$1', increments(10, [1], '$2'), {const, no_sums()}],
    _ = BeganBefore =/= none
        andalso add_up(ets:select(Earlier, [{{'_', '$1', '_', '_', '_', '_', '$2'}, [{'>', '$2', 0}], [Death]}])),
    All = lists:reverse(lists:keysort(3, ets:tab2list(Sums))),
    _ = [ets:delete(Table) || Table <- [Earlier, Sums]],
    Alive = lists:filter(fun erlang:is_process_alive/1, Supervisors),
    {#{classes => class_rows(bounded_classes(All), Texts, OneIn), has_rates => BeganBefore =/= none,
       one_in => if OneIn =:= 1 -> null; true -> OneIn end},
     Census#{earlier := none, sums := none, texts := maps:with(scope_bulk:column(1, All), Texts), supervisors := Alive}}.

-spec bounded_classes([tuple()]) -> [tuple()].
bounded_classes(All) when length(All) =< ?MOST_CLASSES ->
    All;
bounded_classes(All) ->
    {Largest, Others} = lists:split(?MOST_CLASSES, All),
    [list_to_tuple([others | [lists:sum(scope_bulk:column(Column, Others)) || Column <- lists:seq(2, 19)]]) | Largest].

-spec class_rows([tuple()], map(), pos_integer()) -> [list()].
class_rows(Classes, Texts, OneIn) ->
    Word = erlang:system_info(wordsize),
    Units = lists:zip(lists:seq(2, 10), [1, Word, Word, Word, 1, 1, 0.001, 1, 1]),
    Sums = [{'*', {element, Place, '$1'}, Unit} || {Place, Unit} <- Units],
    Variances = if OneIn =:= 1 -> null; true -> [{'*', {element, Place + 9, '$1'}, Unit * Unit} || {Place, Unit} <- Units] end,
    Named = lists:zip(Classes, scope_bulk:lookup(scope_bulk:column(1, Classes), Texts, {<<"(others)">>, false, null, null})),
    scope_bulk:select(Named, [{{'$1', {'$2', '$3', '$4', '$5'}}, [], [['$2', '$3', '$4', '$5', Sums, Variances]]}]).

-spec supervisors(census()) -> [pid()].
supervisors(#{supervisors := Supervisors}) ->
    Supervisors.
