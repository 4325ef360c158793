%% The probe's loop: the VM's counters at every tick, and a bounded amount of work on the node's processes.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_watch).
-export([watch/1]).
-export_type([state/0]).

%% Every tick wakes the schedulers, which then spin, so ticks are rare.
-define(TICK_US, 1000000).
%% The scan's work in a tick, in full readings of a process. With it, the whole probe takes under 1% of a core.
-define(WORK, 1100).
%% For the first ticks a small node is read faster, so that its trends are soon known. A launched node begins with that
%% a little later, since most trials are over by then.
-define(UNHURRIED_TICKS, 3).
-define(EARLY_TICKS, 20).
-define(EARLY_WORK, 7000).
-define(SMALL_NODE, 10000).
%% A larger node's census reads at most so many processes, and rests for a tick for each so many that the node has.
%% The first waits until the first sweep is paid for.
-define(LARGEST_SAMPLE, 1500).
-define(SAMPLE_WORK, 12000).
-define(PROCESSES_PER_TICK_OF_REST, 5000).
-define(FIRST_SAMPLE_TICK, 15).
%% The slices that a quick sweep reads at one go. On attaching, it covers 120,000 processes in two.
-define(SWEEP_SLICES, 7).
-define(FIRST_SWEEP_SLICES, 30).
%% On a large node, the ticks between two readings that wake all schedulers, and between lists of tables and ports.
-define(LARGE_NODE_WAKE_EVERY, 6).
-define(LARGE_NODE_RESOURCES_EVERY, 18).
%% The fewest ticks from the start of one pass to the next, and the ticks between listings.
-define(EARLY_PASS_EVERY, 3).
-define(PASS_EVERY, 6).
-define(LIST_EVERY, 3).
%% A hold is untimed, but a scan's own memory would show in the peak of a larger node.
-define(LARGEST_CENSUS_IN_HOLD, 1000).
-define(LARGEST_SCAN_IN_HOLD, 100000).

%% The observer is the node whose connection is not counted as traffic, or `none` in a launched node.
-type state() :: #{tell := fun((map()) -> term()), origin := scope_counters:wall_times(), has_microstates := boolean(),
                   observer := node(), slice := pos_integer(), wake_every := pos_integer(), atom() => term()}.

-spec watch(state()) -> no_return().
watch(#{observer := Observer, slice := Slice} = Settings) ->
    Due = scope_counters:microseconds() + if Observer =:= none -> ?TICK_US; true -> 0 end,
    Pids = ets:new(spawnscope, [private]),
    loop(Settings#{due => Due, ticks => 0, pass_due => 0, wake_due => 0, resources_due => 0, sampler => none,
                   scan => scope_scan:new_scan(Slice, Pids), sweep => scope_sweep:new_sweep(Pids),
                   listed => scope_listing:new_listed(), resources => scope_resources:new_resources(),
                   restarts => scope_restarts:new_restarts(), stalls => scope_stalls:new_stalls()}).

%% Work that is due goes before any message, so that a stream of them cannot hold it up.
-spec loop(state()) -> no_return().
loop(#{due := TickDue, sampler := Sampler} = State) ->
    Due = case Sampler of #{due := SampleDue} -> min(TickDue, SampleDue); none -> TickDue end,
    case (Due - scope_counters:microseconds()) div 1000 of
        Wait when Wait > 0 -> loop(receive Message -> handle(Message, State) after Wait -> State end);
        _ when Due =:= TickDue -> loop(tick(State));
        _ -> loop(State#{sampler := scope_sampler:sample(Sampler)})
    end.

-spec handle(term(), state()) -> state().
handle({'DOWN', Monitor, process, _, Reason}, #{restarts := Restarts} = State) ->
    State#{restarts := scope_restarts:note_down(Monitor, Reason, Restarts)};
handle({follow, Name, Tries}, #{restarts := Restarts} = State) ->
    State#{restarts := scope_restarts:follow(Name, Tries, Restarts)};
handle({monitor, Who, Kind, Info}, #{stalls := Stalls} = State) ->
    State#{stalls := scope_stalls:note_stall(Who, Kind, Info, Stalls)};
handle({look, From, Tag}, #{tell := Tell, scan := Scan} = State) ->
    Next = case erlang:system_info(process_count) of
               Count when Count =< ?LARGEST_CENSUS_IN_HOLD -> handle(scan, State);
               Count when Count =< ?LARGEST_SCAN_IN_HOLD ->
                   tell_all(scope_counters:counters(State), State#{scan := scope_scan:find_leaders(Scan)});
               _ -> Tell(#{beam => scope_counters:counters(State)}), State
           end,
    From ! Tag,
    Next;
handle(scan, #{scan := Scan, ticks := Ticks, pass_due := PassDue} = State) ->
    %% A whole scan may take seconds, so it takes turns with the node's own work.
    Priority = process_flag(priority, normal),
    Counters = scope_counters:counters(State),
    {Census, Scanned} = scope_scan:scan_all(Scan),
    %% The exact sums stay for a while, before a sample replaces them.
    Due = case Counters of #{processes := Count} when Count > ?SMALL_NODE -> Ticks + 30; _ -> PassDue end,
    Next = tell_all(maps:merge(Counters, Census), State#{scan := Scanned, pass_due := Due}),
    process_flag(priority, Priority),
    Next;
handle({inspect, OsPid, Pid, WithData}, #{tell := Tell} = State) ->
    %% Every node of a trial gets the request, and the same pid is another process in each.
    _ = OsPid =:= list_to_integer(os:getpid())
        andalso Tell(#{inspection => scope_inspect:inspection(binary_to_list(Pid), WithData)}),
    true = garbage_collect(),
    State;
handle(start_profile, #{tell := Tell, sampler := none} = State) ->
    %% The sampler sets a flag, which scope_attach must clear when the observer is lost.
    process_flag(trap_exit, true),
    State#{sampler := scope_sampler:start_sampler(Tell)};
handle(stop_profile, #{sampler := #{} = Sampler} = State) ->
    scope_sampler:stop_sampler(Sampler),
    State#{sampler := none};
handle({'EXIT', _, Reason}, _) ->
    exit(Reason);
handle(_, State) ->
    State.

%% A sample with exact lists, outside the budget.
-spec tell_all(map(), state()) -> state().
tell_all(Sample, #{tell := Tell} = State) ->
    {Whole, Next} = add_resources(add_listing(exact, {Sample, State})),
    Tell(#{beam => Whole}),
    true = garbage_collect(),
    Next.

-spec tick(state()) -> state().
tick(#{tell := Tell, due := Due, ticks := Ticks, wake_every := WakeEvery, wake_due := WakeDue,
       resources_due := ResourcesDue, sampler := Sampler, observer := Observer} = State) ->
    Start = scope_counters:microseconds(),
    MayWake = Ticks >= WakeDue,
    Counters = if MayWake -> scope_counters:counters(State); true -> scope_counters:cheap_counters(State) end,
    %% A large node that is attached to needs the budget for its sweeps, and skips the ticks between listings.
    {Step, Rest} = if Observer =/= none, map_get(processes, Counters) > ?SMALL_NODE ->
                          {?LIST_EVERY - Ticks rem ?LIST_EVERY, max(WakeEvery, ?LARGE_NODE_WAKE_EVERY)};
                      true -> {1, WakeEvery}
                   end,
    Scanned = add_events(Step, sweep(add_census({Counters, State}))),
    Listed = if Ticks =:= 1; Ticks rem ?LIST_EVERY =:= 0 -> add_listing(cheap, Scanned); true -> Scanned end,
    {Sample, Next} = if MayWake, Ticks >= ResourcesDue -> add_resources(Listed); true -> Listed end,
    Tell(#{beam => Sample}),
    Took = scope_counters:microseconds() - Start,
    Next#{ticks := Ticks + Step, due := max(Due, Start - ?TICK_US div 2) + Step * ?TICK_US,
          wake_due := if MayWake -> Ticks + Rest; true -> WakeDue end,
          sampler := if Sampler =:= none -> none; true -> scope_sampler:discount(Took, Sampler) end}.

%% A large node is swept before each listing, unless a census has just taken the time.
-spec sweep({map(), state()}) -> {map(), state()}.
sweep({#{processes := Count} = Sample, #{ticks := Ticks}} = Same)
  when Count =< ?SMALL_NODE; Ticks rem ?LIST_EVERY =/= 0; is_map_key(census, Sample) ->
    Same;
sweep({Sample, #{ticks := Ticks, observer := Observer, scan := Scan, sweep := Sweep} = State}) ->
    Quickly = fun(Slices) -> scope_sweep:sweep_quickly(Slices, scope_scan:rate_to_lead(Scan), Sweep) end,
    {Rows, Swept} = if Ticks >= ?FIRST_SAMPLE_TICK, Ticks rem 2 =:= 1 -> scope_sweep:sweep_slowly(Sweep);
                       Ticks >= ?FIRST_SAMPLE_TICK; Observer =:= none, Ticks >= ?UNHURRIED_TICKS -> Quickly(?SWEEP_SLICES);
                       Observer =/= none, Ticks =< ?LIST_EVERY -> Quickly(?FIRST_SWEEP_SLICES);
                       true -> {[], Sweep}
                    end,
    {Sample, State#{scan := scope_scan:add_swept(Rows, scope_sweep:share_swept(Swept), Scan), sweep := Swept}}.

-spec add_census({map(), state()}) -> {map(), state()}.
add_census({#{processes := Count} = Sample,
            #{scan := #{passes := Passes} = Scan, ticks := Ticks, pass_due := PassDue, observer := Observer} = State}) ->
    {Work, Every} = if Count > ?SMALL_NODE -> {?SAMPLE_WORK, max(?PASS_EVERY, Count div ?PROCESSES_PER_TICK_OF_REST)};
                       Ticks >= ?EARLY_TICKS -> {?WORK, ?PASS_EVERY};
                       Observer =:= none, Ticks < ?UNHURRIED_TICKS -> {?WORK, ?EARLY_PASS_EVERY};
                       true -> {?EARLY_WORK, ?EARLY_PASS_EVERY}
                    end,
    %% A power of two, so that the sample seldom changes.
    OneIn = if Ticks < PassDue; Count > ?SMALL_NODE, Ticks < ?FIRST_SAMPLE_TICK -> rest;
               Count > ?SMALL_NODE -> 1 bsl ceil(math:log2(Count / ?LARGEST_SAMPLE));
               true -> 1
            end,
    {Census, #{passes := NowPasses} = Scanned} = scope_scan:scan_on(Work, OneIn, Scan),
    {maps:merge(Sample, Census), State#{scan := Scanned, pass_due := if NowPasses > Passes -> Ticks + Every; true -> PassDue end}}.

-spec add_events(pos_integer(), {map(), state()}) -> {map(), state()}.
add_events(Ticks, {Sample, #{scan := #{census := Census}, restarts := Restarts, stalls := Stalls} = State}) ->
    {Restarted, NowRestarts} = scope_restarts:take_restarts(scope_census:supervisors(Census), Restarts),
    {Stalled, NowStalls} = scope_stalls:take_stalls(Ticks, Stalls),
    {maps:merge(Sample#{restarts => Restarted}, Stalled), State#{restarts := NowRestarts, stalls := NowStalls}}.

-spec add_listing(exact | cheap, {map(), state()}) -> {map(), state()}.
add_listing(Effort, {Sample, #{scan := Scan, listed := Listed} = State}) ->
    {Listing, NowScan, NowListed} = scope_listing:listing(Scan, Listed, Effort),
    {maps:merge(Sample, Listing), State#{scan := NowScan, listed := NowListed}}.

-spec add_resources({map(), state()}) -> {map(), state()}.
add_resources({Sample, #{observer := Observer, resources := Resources, ticks := Ticks} = State}) ->
    {Lists, NowResources} = scope_resources:resources(Observer, Resources),
    #{count := Terms, memory := Bytes} = persistent_term:info(),
    %% That call walks every term.
    Every = if map_get(processes, Sample) > ?SMALL_NODE -> ?LARGE_NODE_RESOURCES_EVERY;
               Ticks < ?EARLY_TICKS -> ?LIST_EVERY;
               true -> 2 * ?LIST_EVERY
            end + Terms div 10000,
    {maps:merge(Sample#{persistent_terms => #{count => Terms, memory => Bytes}}, Lists),
     State#{resources := NowResources, resources_due := Ticks + Every}}.
