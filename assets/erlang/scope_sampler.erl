%% Samples what the node's processes are doing, for a profile. It traces nothing.
%%
%% The busiest processes are followed, and looked at in every sample. All others are looked at in a rarer, wide sample,
%% which also chooses whom to follow. Each look carries the time that it stands for.
%%
%% Samples, wide samples and the timing of collections each rest in proportion to what they cost, so that each takes
%% at most 1% of one scheduler, whatever the node does.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_sampler).
-export([start_sampler/1, sample/1, discount/2, stop_sampler/1, release_microstates/0]).
-export_type([sampler/0]).

-define(LEAST_REST_US, 40000).
-define(REST_FACTOR, 130).
%% A sample that took longer than this has waited for a core.
-define(LONGEST_SAMPLE_US, 2000).
-define(REPORT_EVERY_US, 250000).
%% A wide sample takes about a hundredth of this rest.
-define(WIDE_REST_US, 400000).
-define(WIDE_REST_US_PER_PROCESS, 150).
-define(MOST_FOLLOWED, 20).
-define(MOST_NEWCOMERS, 5).
%% Waits are reported from one sample in this many.
-define(WAITS_EVERY, 10).
%% A process that is at work answers at the end of its turn. One that took this long was at work, whatever it says.
-define(SLOW_ANSWER_US, 10000).
%% A process that has done less since the last look has only just been woken, and may be waiting for the OS.
-define(LEAST_REDUCTIONS, 1000).
%% Microstate accounting, which times the collections, adds about 0.1 microseconds to every switch between processes.
%% It is therefore on for one report, or for so many switches, and then rests for seven reports, or longer.
-define(MOST_TIMED_SWITCHES, 100000).
-define(MICROSTATES_REST_US, 1750000).
-define(MICROSTATES_REST_US_PER_SWITCH, 30).
-define(LONGEST_OWN_TURN_US, 10).
-define(BUSY_SCHEDULERS, 0.9).

%% `followed` has each process with its name, and `crowd` counts the others that the last wide sample found at work.
%% `recent` has the reductions of the followed at the last sample, and `everyone` those of all at the last wide one.
-type sampler() :: #{due := integer(), atom() => term()}.
-type named() :: {pid(), binary()}.

-spec start_sampler(fun((map()) -> term())) -> sampler().
start_sampler(Tell) ->
    Now = scope_counters:microseconds(),
    begin_report(#{tell => Tell, due => Now, last => Now, wide_due => Now, last_wide => Now, followed => [],
                   recent => #{}, everyone => #{}, seen_at_work => [], crowd => 0, is_busy => false,
                   samples => 0, microstates_due => Now}).

-spec stop_sampler(sampler()) -> ok.
stop_sampler(Sampler) ->
    _ = report(Sampler),
    ok.

%% Takes the probe's other work off the time that the schedulers had work.
-spec discount(integer(), sampler()) -> sampler().
discount(Microseconds, #{own := Own} = Sampler) ->
    Sampler#{own := Own + Microseconds}.

-spec sample(sampler()) -> sampler().
sample(#{own := Own} = Sampler) ->
    Spent = case Sampler of #{is_busy := true} -> 0; _ -> leave_the_tick() end,
    Start = scope_counters:microseconds(),
    {AtWork, Waited, #{last := Now} = Sampled} = sample_followed(Sampler),
    Took = min(scope_counters:microseconds() - Start - Waited, ?LONGEST_SAMPLE_US),
    Widened = if Now >= map_get(wide_due, Sampled) -> sample_widely(AtWork, Sampled); true -> Sampled end,
    Next = Widened#{due := Now + max(?LEAST_REST_US, ?REST_FACTOR * Took),
                    own := Own + Spent + min(scope_counters:microseconds() - Now, ?LEAST_REST_US)},
    case Now - maps:get(began, Next) >= ?REPORT_EVERY_US orelse timed_switches(Next) > ?MOST_TIMED_SWITCHES of
        true -> begin_report(report(Next));
        false -> Next
    end.

%% Also gives how many were at work, and how long their answers took.
-spec sample_followed(sampler()) -> {non_neg_integer(), integer(), sampler()}.
sample_followed(#{followed := Followed, recent := Recent, last := Last, samples := Count} = Sampler) ->
    {AtWork, Waiting, Reductions, Waited} = look_at(Followed, Recent),
    Now = scope_counters:microseconds(),
    Work = looks(AtWork, false, (Now - Last) * share_of_a_scheduler(length(AtWork) + maps:get(crowd, Sampler))),
    Waits = if Count rem ?WAITS_EVERY =:= 0 -> looks(Waiting, true, ?WAITS_EVERY * (Now - Last)); true -> [] end,
    {length(AtWork), Waited,
     Sampler#{last := Now, samples := Count + 1, recent := Reductions, looks := Work ++ Waits ++ maps:get(looks, Sampler),
              seen_at_work := lists:usort(scope_bulk:column(1, AtWork) ++ maps:get(seen_at_work, Sampler))}}.

%% The sampler wakes on the same millisecond as whatever other timers wake, which it would then see too often. So it
%% lets them run for a random part of a millisecond. A busy node cannot spare that, and needs it less. Returns the
%% time that the sampler took for itself.
-spec leave_the_tick() -> integer().
leave_the_tick() ->
    Now = scope_counters:microseconds(),
    Priority = process_flag(priority, normal),
    Spent = yield_until(Now + erlang:phash2(Now, 1000), Now, 0),
    process_flag(priority, Priority),
    Spent.

-spec yield_until(integer(), integer(), integer()) -> integer().
yield_until(Deadline, Before, Spent) ->
    erlang:yield(),
    Now = erlang:monotonic_time(microsecond),
    Sum = Spent + min(Now - Before, ?LONGEST_OWN_TURN_US),
    if Now < Deadline -> yield_until(Deadline, Now, Sum); true -> Sum end.

%% Processes that are ready to run take turns.
-spec share_of_a_scheduler(non_neg_integer()) -> number().
share_of_a_scheduler(AtWork) ->
    min(1, erlang:system_info(schedulers_online) / max(1, AtWork)).

-spec sample_widely(non_neg_integer(), sampler()) -> sampler().
sample_widely(FollowedAtWork, #{followed := Followed, everyone := Before, seen_at_work := Seen, last := Now,
                                last_wide := Last, looks := Looks} = Sampler) ->
    Rows = scope_bulk:select(scope_bulk:infos(processes() -- [self()], [status, reductions]),
                             [{{'$1', [{'_', '$2'}, {'_', '$3'}]}, [], [{{'$1', '$2', '$3'}}]}]),
    Pids = scope_bulk:column(1, Rows),
    Gains = scope_bulk:select(lists:zip(Rows, scope_bulk:lookup(Pids, Before, 0)),
                              [{{{'$1', '$2', '$3'}, '$4'}, [], [{{'$1', '$2', {'-', '$3', '$4'}}}]}]),
    Others = scope_bulk:select(Gains, [{{'$1', '$2', '$3'}, [is_at_work('$2', '$3')], ['$1']}])
        -- scope_bulk:column(1, Followed),
    Shuffled = lists:sort(lists:zip(scope_bulk:map_with(fun erlang:phash2/2, Others, 1000 + abs(Now) rem 100000), Others)),
    Newcomers = named(scope_bulk:column(2, lists:sublist(Shuffled, ?MOST_NEWCOMERS)), []),
    {AtWork, Waiting, _, _} = look_at(Newcomers, #{}),
    Weight = (Now - Last) * share_of_a_scheduler(FollowedAtWork + length(Others)) * length(Others) / max(1, length(Newcomers)),
    %% The first wide sample knows only the processes' totals, so the second comes soon.
    Least = if Before =:= #{} -> infinity; true -> lists:sum(scope_bulk:column(3, Gains)) div 100 end,
    Busiest = scope_bulk:select(Gains, [{{'$1', '_', '$2'}, [{'>', '$2', Least}], [{{'$1', '$2'}}]}]),
    %% Native code takes few reductions, so whoever is running is followed too.
    Running = scope_bulk:select(Rows, [{{'$1', running, '_'}, [], ['$1']}]),
    Likely = lists:usort(Newcomers ++ Seen ++ named(lists:sublist(Running, ?MOST_NEWCOMERS), Followed)),
    Chosen = Likely ++ (named(scope_bulk:column(1, scope_bulk:largest(2, ?MOST_FOLLOWED, Busiest)), Followed) -- Likely),
    Sampler#{followed := lists:ukeysort(1, lists:sublist(Chosen, ?MOST_FOLLOWED)), seen_at_work := [],
             crowd := length(Others) - length(Newcomers), looks := looks(AtWork ++ Waiting, false, Weight) ++ Looks,
             everyone := maps:from_list(lists:zip(Pids, scope_bulk:column(3, Rows))), last_wide := Now,
             wide_due := Now + ?WIDE_REST_US + ?WIDE_REST_US_PER_PROCESS * map_size(Before)}.

-spec named([pid()], [named()]) -> [named()].
named(Pids, Known) ->
    [case lists:keyfind(Pid, 1, Known) of false -> {Pid, scope_names:name(Pid)}; Named -> Named end || Pid <- Pids].

%% A guard for a match specification.
-spec is_at_work(atom(), atom() | tuple()) -> tuple().
is_at_work(Status, Gain) ->
    {'andalso', {'orelse', {'=:=', Status, running}, {'=:=', Status, runnable}}, {'>', Gain, ?LEAST_REDUCTIONS}}.

%% Those at work and those that wait, each with its stack; the reductions of all; and the time spent waiting for them.
-spec look_at([named()], #{pid() => integer()}) ->
          {[{named(), list()}], [{named(), list()}], #{pid() => integer()}, integer()}.
look_at([], _) ->
    {[], [], #{}, 0};
look_at(Named, Before) ->
    Calls = scope_bulk:select(Named, [{{'$1', '_'}, [], [['$1', [status, reductions, current_stacktrace]]]}]),
    Answers = lists:zipwith(fun timer:tc/2, lists:duplicate(length(Calls), fun erlang:process_info/2), Calls),
    Rows = scope_bulk:select(lists:zip3(Named, Answers, scope_bulk:lookup(scope_bulk:column(1, Named), Before, 0)), doings()),
    Doing = lists:zip(scope_bulk:column(1, Rows), scope_bulk:column(2, Rows)),
    {proplists:get_all_values(works, Doing), proplists:get_all_values(waits, Doing),
     maps:from_list(scope_bulk:column(3, Rows)), lists:sum(scope_bulk:column(1, Answers))}.

%% Takes {Named, the timed answer, the reductions before}. Gives {what it does, {Named, Stack}, {Pid, Reductions}}.
-spec doings() -> [tuple()].
doings() ->
    case get(sampler_doings) of
        undefined ->
            {Who, Took, Status, Reductions, Stack, Before} = {'$1', '$2', '$3', '$4', '$5', '$6'},
            Head = {Who, {Took, [{'_', Status}, {'_', Reductions}, {'_', Stack}]}, Before},
            IsAtWork = {'orelse', {'>', Took, ?SLOW_ANSWER_US}, is_at_work(Status, {'-', Reductions, Before})},
            %% Where this is interpreted, making it takes as long as the rest of a sample.
            put(sampler_doings,
                [{Head, [{is_list, Stack}, Guard], [{{Doing, {{Who, Stack}}, {{{element, 1, Who}, Reductions}}}}]}
                 || {Doing, Guard} <- [{works, IsAtWork}, {waits, {'=:=', Status, waiting}}, {neither, true}]]),
            doings();
        Spec ->
            Spec
    end.

%% A stack has its innermost call first, each as [Module, Function, Arity].
-spec looks([{named(), list()}], boolean(), number()) -> [list()].
looks(Stacks, IsWaiting, Microseconds) ->
    Frame = [{{'$1', '$2', '$3', '_'}, [{'=/=', '$1', proc_lib}], [['$1', '$2', '$3']]}],
    [[Name, IsWaiting, Microseconds, scope_bulk:select(Stack, Frame)] || {{_, Name}, Stack} <- Stacks].

-spec begin_report(sampler()) -> sampler().
begin_report(#{microstates_due := Due} = Sampler) ->
    TimesCollections = scope_counters:microseconds() >= Due,
    _ = TimesCollections andalso put(has_set_microstates, not erlang:system_flag(microstate_accounting, true)),
    Sampler#{began => scope_counters:microseconds(), own => 0, looks => [], switches => scope_counters:context_switches(),
             origin => scope_counters:wall_times(scheduler_wall_time_all),
             collecting => TimesCollections andalso microseconds_collecting()}.

-spec timed_switches(sampler()) -> integer().
timed_switches(#{collecting := false}) -> 0;
timed_switches(#{switches := Before}) -> scope_counters:context_switches() - Before.

-spec report(sampler()) -> sampler().
report(#{tell := Tell, origin := Origin, own := Own, looks := Looks, collecting := Before, began := Began} = Sampler) ->
    Active = 1.0e6 * scope_counters:active_between(Origin, scope_counters:wall_times(scheduler_wall_time_all)),
    Collecting = if Before =:= false -> null; true -> max(0, microseconds_collecting() - Before) end,
    release_microstates(),
    _ = Tell(#{stacks => #{active => max(0, round(Active) - Own), collecting => Collecting, looks => Looks}}),
    Now = scope_counters:microseconds(),
    Rest = max(?MICROSTATES_REST_US, ?MICROSTATES_REST_US_PER_SWITCH * timed_switches(Sampler)),
    Sampler#{is_busy := Active > ?BUSY_SCHEDULERS * (Now - Began),
             microstates_due := if Before =:= false -> maps:get(microstates_due, Sampler); true -> Now + Rest end}.

-spec microseconds_collecting() -> integer().
microseconds_collecting() ->
    Times = [Time || #{counters := #{gc := Time}} <- erlang:statistics(microstate_accounting)],
    erlang:convert_time_unit(lists:sum(Times), perf_counter, microsecond).

%% Turns the accounting off, unless somebody else had turned it on.
-spec release_microstates() -> ok.
release_microstates() ->
    _ = erase(has_set_microstates) =:= true andalso erlang:system_flag(microstate_accounting, false),
    ok.
