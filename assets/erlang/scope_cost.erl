%% The reductions and the heap that the whole node and its peers use in a timed span, less those of spawnscope's own processes.
%%
%% The VM counts the words that garbage collection reclaims, and not those that are allocated. So the allocation is what
%% was reclaimed, plus the growth of every heap. A process cannot read its own figures exactly, so another one, the
%% reader, does. It reads the caller's heap just around the call, and all others, which takes long, outside the span.
-module(scope_cost).
-export([start/0, span/2, count_on_peer/1]).

%% With more processes than this, reading all heaps would itself add to the node's peak memory.
-define(MOST_PROCESSES, 20000).
%% Room for the readings, since a collection in the reader would be counted.
-define(READER_HEAP_WORDS, 4000).
%% In a long call, the reports of the probe's collections would pile up in the reader's mailbox. Draining them
%% is accounted for only to within some hundred bytes a second, so a call of usual length does without.
-define(DRAIN_EVERY_MS, 300000).
%% Talking to spawnscope makes binaries too, though never this many bytes of them at once.
-define(OWN_BINARY_BYTES, 32768).

-record(reading, {reductions :: integer(), words :: integer()}).
-type cost() :: {Reductions :: integer(), Words :: integer() | too_many, BinaryBytes :: integer()}.
%% The words of each heap, or too_many above MOST_PROCESSES.
-type heaps() :: #{pid() => non_neg_integer()} | too_many.

%% Starts the reader, for one span that the calling process times.
-dialyzer({no_return, start/0}).
-spec start() -> pid().
start() ->
    Caller = self(),
    spawn_opt(fun() -> reader(Caller) end, [{min_heap_size, ?READER_HEAP_WORDS}, {priority, high}]).

%% Times Measure as a span, and reports its cost for each call.
-spec span(pid(), fun(() -> scope_trial:measured(Result))) -> Result.
span(Reader, Measure) ->
    Peers = [spawn_monitor(Peer, ?MODULE, count_on_peer, [self()]) || Peer <- scope_cluster:peers()],
    Counting = [Peer || Peer <- Peers, hear_from(Peer) =/= []],
    _ = advance(Reader),
    Counted = fun() ->
                  %% The first two readings differ by the cost of a reading, which is taken off.
                  _ = advance(Reader),
                  _ = advance(Reader),
                  {Result, Calls, Elapsed} = Measure(),
                  _ = advance(Reader),
                  {{Result, Calls}, Calls, Elapsed}
              end,
    {{Result, Calls}, _} = scope_trial:span(null, Counted),
    Own = advance(Reader),
    _ = [Pid ! finish || {Pid, _} <- Counting],
    OfPeers = lists:flatmap(fun hear_from/1, Counting),
    _ = [demonitor(Monitor, [flush]) || {_, Monitor} <- Counting],
    %% The sums would be too low without a peer that was lost.
    _ = length(OfPeers) =:= length(Peers) andalso report([Own | OfPeers], Calls),
    Result.

%% Counts a peer's cost from now until it is told to finish.
-spec count_on_peer(pid()) -> term().
count_on_peer(Caller) ->
    Reader = start(),
    _ = [advance(Reader) || _ <- [heaps, first, before]],
    Caller ! {self(), ready},
    receive finish -> ok end,
    _ = advance(Reader),
    Caller ! {self(), advance(Reader)}.

%% Empty if the peer is lost.
-spec hear_from({pid(), reference()}) -> [term()].
hear_from({Pid, Monitor}) ->
    receive
        {Pid, Answer} -> [Answer];
        {'DOWN', Monitor, process, _, _} -> []
    end.

%% Has the reader take its next step, and waits for that. The last step gives the cost.
-spec advance(pid()) -> cost() | ok.
advance(Reader) ->
    Tag = make_ref(),
    Reader ! {advance, Tag},
    receive {Tag, Answer} -> Answer end.

%% Work gives what the reader keeps, and its answer.
-spec step(pid(), fun(() -> {Kept, cost() | ok})) -> Kept.
step(Caller, Work) ->
    receive
        {advance, Tag} ->
            {Kept, Answer} = Work(),
            Caller ! {Tag, Answer},
            Kept
    after ?DRAIN_EVERY_MS ->
        drain(),
        step(Caller, Work)
    end.

%% Takes the reports so far. What that costs is kept in the dictionary, to be taken off with the probe's own.
-spec drain() -> ok.
drain() ->
    {_, Began} = process_info(self(), reductions),
    Before = lists:sum(heap(self())),
    OfProbe = reclaimed_from_probe(0),
    true = garbage_collect(),
    #reading{reductions = Reductions, words = Words} = drained(),
    Own = Before - lists:sum(heap(self())),
    {_, Ended} = process_info(self(), reductions),
    put(drained, #reading{reductions = Reductions + Ended - Began, words = Words + OfProbe + Own}),
    ok.

-spec drained() -> #reading{}.
drained() ->
    case get(drained) of undefined -> #reading{reductions = 0, words = 0}; Sums -> Sums end.

-spec reader(pid()) -> no_return().
reader(Caller) ->
    Probe = [Pid || Pid <- [whereis(scope_probe)], is_pid(Pid)],
    Ours = [self(), Caller, whereis(scope_channel) | Probe],
    Trace = fun(IsOn) -> [erlang:trace(Pid, IsOn, [garbage_collection]) || Pid <- Probe] end,
    Begin = fun() ->
                %% As a binary, the list takes none of the heap that the readings need.
                Heaps = term_to_binary(heaps(Ours)),
                {Binaries, _} = binary_bytes(),
                _ = Trace(true),
                true = garbage_collect(),
                {{Heaps, Binaries}, ok}
            end,
    {Earlier, EarlierBinaries} = step(Caller, Begin),
    Readings = [step(Caller, fun() -> {read(Caller, Probe), ok} end) || _ <- [first, before, 'after']],
    Finish = fun() ->
                 _ = Trace(false),
                 OfProbe = reclaimed_from_probe(0),
                 Others = growth(binary_to_term(Earlier), heaps(Ours), OfProbe + (drained())#reading.words),
                 {_, MostBinaries} = binary_bytes(),
                 {ok, cost(Readings, Others, MostBinaries - EarlierBinaries)}
             end,
    step(Caller, Finish),
    %% scope_tree has counted this process, so it stays.
    receive after infinity -> ok end.

-spec read(pid(), [pid()]) -> #reading{}.
read(Caller, Probe) ->
    Heap = lists:sum(heap(Caller)),
    {_, Reclaimed, _} = erlang:statistics(garbage_collection),
    {Reductions, _} = erlang:statistics(exact_reductions),
    Ours = lists:sum([Count || Pid <- Probe, {_, Count} <- [process_info(Pid, reductions)]]),
    #reading{reductions = Reductions - Ours - (drained())#reading.reductions, words = Reclaimed + Heap}.

-spec cost([#reading{}], too_many | integer(), integer()) -> cost().
cost([First, Before, After], Others, BinaryBytes) ->
    Net = fun(Field) -> element(Field, After) - 2 * element(Field, Before) + element(Field, First) end,
    Words = if Others =:= too_many -> too_many; true -> max(0, Net(#reading.words) + Others) end,
    {max(0, Net(#reading.reductions)), Words, BinaryBytes}.

-spec report([cost()], pos_integer()) -> ok.
report(Costs, Calls) ->
    {Reductions, Words, BinaryBytes} = lists:unzip3(Costs),
    Bytes = case lists:member(too_many, Words) of
                true -> null;
                false -> lists:sum(Words) * erlang:system_info(wordsize) / Calls
            end,
    Binaries = maps:from_list([{peak_binary_bytes, Most} || Most <- [lists:max(BinaryBytes)], Most > ?OWN_BINARY_BYTES]),
    scope_trial:report(Binaries#{reductions => lists:sum(Reductions) / Calls, allocated_bytes => Bytes}).

%% The bytes in binaries outside the heaps: now, and at most since the last call of this.
-spec binary_bytes() -> {non_neg_integer(), non_neg_integer()}.
binary_bytes() ->
    %% With +Mea min the allocators keep no accounts.
    Sizes = [{Now, Most} || Instances <- [erlang:system_info({allocator_sizes, binary_alloc})], is_list(Instances),
                            {instance, _, Carriers} <- Instances,
                            {_, Figures} <- Carriers,
                            {blocks, Blocks} <- Figures,
                            {binary_alloc, [{size, Now, Most, _}]} <- Blocks],
    {Nows, Mosts} = lists:unzip(Sizes),
    {lists:sum(Nows), lists:sum(Mosts)}.

%% The words in use, or nothing if the process has ended.
-spec heap(pid()) -> [non_neg_integer()].
heap(Pid) ->
    [lists:sum([Words || {Part, Words} <- Info, lists:member(Part, [heap_size, old_heap_size, mbuf_size])])
     || {_, Info} <- [process_info(Pid, garbage_collection_info)]].

-spec heaps([pid()]) -> heaps().
heaps(Ours) ->
    case erlang:system_info(process_count) > ?MOST_PROCESSES of
        true -> too_many;
        false -> maps:from_list([{Pid, Words} || Pid <- processes() -- Ours, Words <- heap(Pid)])
    end.

%% The words to add for all processes but the caller.
-spec growth(heaps(), heaps(), non_neg_integer()) -> too_many | integer().
growth(Before, After, _) when Before =:= too_many; After =:= too_many ->
    too_many;
growth(Before, After, Ours) ->
    maps:fold(fun(Pid, Words, Sum) -> Sum + Words - maps:get(Pid, Before, 0) end, -Ours, After).

-spec reclaimed_from_probe(non_neg_integer()) -> non_neg_integer().
reclaimed_from_probe(Words) ->
    receive
        {trace, _, Event, Info} when Event =:= gc_minor_end; Event =:= gc_major_end ->
            reclaimed_from_probe(Words + proplists:get_value(wordsize, Info, 0))
    after 0 ->
        Words
    end.
