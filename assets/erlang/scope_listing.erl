%% Reads the leaders of a scan again, and describes those that lead now. No message is ever copied.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_listing).
-export([new_listed/0, listing/3]).

-define(IN_EACH_ORDER, 8).
%% Rates reach back over this many earlier listings, which is about ten seconds.
-define(WINDOW, 3).
%% process_info(_, memory) walks the mailbox, in the time of the process that owns it.
-define(LONGEST_WALK, 20000).
-define(LEAST_WORDS_PER_MESSAGE, 5).
%% process_info(_, binary) lists every reference. A reference takes some words of heap and stands for some words
%% of binary, so there are at most 20,000 where either figure is below this.
-define(MOST_WORDS_OF_REFERENCES, 160000).
%% How far a chain of processes that call each other is followed.
-define(LONGEST_CHAIN, 4).

%% `readings` has the earlier listings' rows by pid, each with its time, and the latest listing first.
%% `known` has what was last sent of each listed process, which need not be read again unless it has run.
-type listed() :: #{readings := [#{pid() => tuple()}], known := #{pid() => {term(), term(), map()}}}.

-spec new_listed() -> listed().
new_listed() ->
    #{readings => [], known => #{}}.

-spec listing(scope_scan:scan(), listed(), exact | cheap) -> {map(), scope_scan:scan(), listed()}.
listing(#{leaders := [], scanned := 0} = Scan, Listed, _) ->
    {#{}, Scan, Listed};
listing(#{leaders := Leaders, scanned := Scanned} = Scan, #{readings := Readings, known := Known}, Effort) ->
    Rows = scope_scan:read_in_full(scope_bulk:column(1, Leaders)),
    Now = erlang:monotonic_time(microsecond),
    Pids = scope_bulk:column(1, Rows),
    Oldest = lists:foldl(fun(Older, Newer) -> maps:merge(Newer, Older) end, #{}, Readings),
    AsScanned = maps:from_list(lists:zip(scope_bulk:column(1, Leaders), Leaders)),
    Triples = lists:zip3(Rows, scope_bulk:lookup(Pids, Oldest, none), scope_bulk:lookup(Pids, AsScanned, none)),
    {Rated, Followed} = lists:unzip(scope_bulk:select(Triples, rates(Now))),
    %% The lifetime's reductions stand in for their rate until that is known.
    Orders = [3, 4, 5, 7, 8, 10] ++ [2 || length(Readings) < 2],
    Shown = lists:usort(lists:append([scope_bulk:largest(Column, ?IN_EACH_ORDER, Rated) || Column <- Orders])),
    {Top, NowKnown} = lists:unzip(lists:append([process_entry(Row, Known, Effort) || Row <- Shown])),
    Reading = maps:from_list(lists:zip(Pids, lists:zip(Rows, lists:duplicate(length(Rows), Now)))),
    {#{top => Top, scanned => Scanned}, Scan#{leaders := Followed, floors := #{}},
     #{readings => lists:sublist([Reading | Readings], ?WINDOW), known => maps:from_list(NowKnown)}}.

%% Takes {Row, its oldest reading, the row of the scan}. Gives the row with three more rates (growth of the
%% mailbox, collections, growth of the heap), and the row for the scan to go on with.
-spec rates(integer()) -> [tuple()].
rates(Now) ->
    {Reductions, Mailbox, Heap, Binaries, Collections, InUse} = {'$2', '$3', '$4', '$5', '$6', '$7'},
    {OldReductions, OldMailbox, OldHeap, OldBinaries, OldCollections, Then} = {'$12', '$13', '$14', '$15', '$16', '$17'},
    Row = {'$1', Reductions, Mailbox, Heap, Binaries, Collections, '_', '_', InUse},
    Old = {{'_', OldReductions, OldMailbox, OldHeap, OldBinaries, OldCollections, '_', '_', '_'}, Then},
    With = fun(Work, Growth, More) ->
               {list_to_tuple(['$1', Reductions, Mailbox, Heap, Binaries, Collections, Work, Growth, InUse | More])}
           end,
    Rate = fun(New, Earlier) -> {'/', {'*', {'-', New, Earlier}, 1.0e6}, {'-', Now + 1, Then}} end,
    {Busy, Grows} = {Rate(Reductions, OldReductions), Rate({'+', Heap, Binaries}, {'+', OldHeap, OldBinaries})},
    Clause = fun(Guards, Collected) ->
                 More = [Rate(Mailbox, OldMailbox), Collected, Rate(Heap, OldHeap)],
                 {{Row, Old, '_'}, Guards, [{{With(Busy, Grows, More), With(Busy, Grows, [])}}]}
             end,
    %% A major collection resets the count of minor ones.
    [Clause([{'>=', Collections, OldCollections}], Rate(Collections, OldCollections)), Clause([], Rate(Collections, 0)),
     {{Row, none, {'_', '_', '_', '_', '_', '_', '$20', '$21', '_'}}, [],
      [{{With(null, null, [null, null, null]), With('$20', '$21', [])}}]}].

%% Empty for a process that has died.
-spec process_entry(tuple(), map(), exact | cheap) -> [{map(), {pid(), {term(), term(), map()}}}].
process_entry({Pid, Reductions, Mailbox, Heap, Binaries, _, Rate, _, InUse, MailboxGrowth, Collections, Growth},
              Known, Effort) ->
    Word = erlang:system_info(wordsize),
    IsBound = Mailbox > ?LONGEST_WALK andalso Effort =:= cheap,
    Items = [registered_name, status, current_stacktrace | if IsBound -> []; true -> [memory] end],
    case process_info(Pid, Items) of
        [Name, {_, Status}, {_, Stack} | Memory] ->
            Place = {Name, Stack},
            Held = {Binaries, Heap, Effort},
            Text = case Known of
                       #{Pid := {Place, Held, Same}} -> Same;
                       #{Pid := {Place, _, Same}} -> maps:merge(Same, held_binaries(Pid, Held));
                       _ -> maps:merge(process_text(Pid, Stack), held_binaries(Pid, Held))
                   end,
            Bytes = case Memory of [{_, Exact}] -> Exact; [] -> Word * (Heap + Mailbox * ?LEAST_WORDS_PER_MESSAGE) end,
            [{Text#{memory => Bytes, is_memory_a_bound => IsBound, reductions => Reductions, mailbox => Mailbox,
                    reductions_per_s => Rate, mailbox_growth => MailboxGrowth, collections_per_s => Collections,
                    heap_in_use => Word * InUse, is_at_work => Status =:= running orelse Status =:= runnable,
                    memory_growth => if Growth =:= null -> null; true -> Word * Growth end,
                    waits_for => case Stack of [{gen, do_call, _, _} | _] -> callee(Pid, ?LONGEST_CHAIN); _ -> null end},
              {Pid, {Place, Held, Text}}}];
        undefined ->
            []
    end.

-spec process_text(pid(), list() | undefined) -> map().
process_text(Pid, Stack) ->
    #{pid => scope_names:pid_text(Pid), name => scope_names:name(Pid),
      stack => [scope_names:frame_text(Frame) || is_list(Stack), Frame <- Stack]}.

%% The VM's own figure counts a binary once for each reference to it.
-spec held_binaries(pid(), {integer(), integer(), exact | cheap}) -> map().
held_binaries(_, {0, _, _}) ->
    #{binaries => 0, are_binaries_a_bound => false};
held_binaries(_, {Words, Heap, cheap}) when Words > ?MOST_WORDS_OF_REFERENCES, Heap > ?MOST_WORDS_OF_REFERENCES ->
    #{binaries => Words * erlang:system_info(wordsize), are_binaries_a_bound => true};
held_binaries(Pid, _) ->
    Distinct = lists:append([lists:ukeysort(1, References) || {_, References} <- [process_info(Pid, binary)]]),
    #{binaries => lists:sum(scope_bulk:column(2, Distinct)), are_binaries_a_bound => false}.

%% The process at the end of the chain of calls that this one waits in. A caller monitors its callee, so that is
%% known where it monitors only one process, or only one of those is not idle.
-spec callee(pid(), non_neg_integer()) -> map() | null.
callee(Pid, Depth) ->
    Monitored = [case Target of {Name, _} -> whereis(Name); _ -> Target end
                 || {_, Monitors} <- [process_info(Pid, monitors)], {process, Target} <- lists:sublist(Monitors, 50),
                    is_pid(Target) andalso node(Target) =:= node() orelse is_tuple(Target) andalso element(2, Target) =:= node()],
    Places = scope_bulk:infos([Other || Other <- lists:usort(Monitored), is_pid(Other)], current_function),
    AtWork = [Place || {_, {_, {Module, _, _}}} = Place <- Places,
                       not lists:member(Module, [gen_server, gen_statem, gen_event, gen_server2, erlang])],
    case if length(Places) =:= 1 -> Places; true -> AtWork end of
        [{Callee, Function}] ->
            case Function =:= {current_function, {gen, do_call, 4}} andalso Depth > 1 andalso callee(Callee, Depth - 1) of
                #{} = Further -> Further;
                _ -> #{pid => scope_names:pid_text(Callee), name => scope_names:name(Callee)}
            end;
        _ ->
            null
    end.
