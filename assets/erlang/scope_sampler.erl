%% Samples what the node's processes are doing, for a profile. It traces nothing.
%%
%% The busiest processes are followed, and looked at in every sample. All others are looked at in a rarer, wide sample,
%% which also chooses whom to follow. Each look carries the time that it stands for.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_sampler).
-export([start_sampler/1, sample/1, discount/2, stop_sampler/1, release_microstates/0]).
-export_type([sampler/0]).

-define(REST_US, 30000).
-define(REPORT_EVERY_US, 250000).
%% A wide sample takes about a hundredth of this rest.
-define(WIDE_REST_US, 200000).
-define(WIDE_REST_US_PER_PROCESS, 150).
-define(MOST_FOLLOWED, 20).
-define(MOST_NEWCOMERS, 5).
%% Waits are reported from one sample in this many.
-define(WAITS_EVERY, 10).
%% A process that is at work answers at the end of its turn. One that took this long was at work, whatever it says.
-define(SLOW_ANSWER_US, 10000).
%% A process that has done less since the last look has only just been woken, and may be waiting for the OS.
-define(LEAST_REDUCTIONS, 1000).
%% Microstate accounting, which times the collections, slows every switch between processes. It is therefore on only
%% for one report in this many.
-define(MICROSTATES_EVERY, 8).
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
                   samples => 0, reports => 0}).

-spec stop_sampler(sampler()) -> ok.
stop_sampler(Sampler) ->
    _ = report(Sampler),
    ok.

%% Takes the probe's other work off the time that the schedulers had work.
-spec discount(integer(), sampler()) -> sampler().
discount(Microseconds, #{own := Own} = Sampler) ->
    Sampler#{own := Own + Microseconds}.

-spec sample(sampler()) -> sampler().
sample(#{followed := Followed, recent := Recent, seen_at_work := Seen, last := Last, crowd := Crowd, samples := Count,
         own := Own, looks := Looks} = Sampler) ->
    Spent = case Sampler of #{is_busy := true} -> 0; _ -> leave_the_tick() end,
    {AtWork, Waiting, Reductions} = look_at(Followed, Recent),
    Now = scope_counters:microseconds(),
    Work = looks(AtWork, false, (Now - Last) * share_of_a_scheduler(length(AtWork) + Crowd)),
    Waits = if Count rem ?WAITS_EVERY =:= 0 -> looks(Waiting, true, ?WAITS_EVERY * (Now - Last)); true -> [] end,
    Sampled = Sampler#{last := Now, due := Now + ?REST_US, samples := Count + 1, recent := Reductions,
                       seen_at_work := lists:usort(scope_bulk:column(1, AtWork) ++ Seen), looks := Work ++ Waits ++ Looks},
    Widened = case Sampled of
                  #{wide_due := WideDue} when Now >= WideDue -> sample_widely(length(AtWork), Sampled);
                  _ -> Sampled
              end,
    Next = Widened#{own := Own + Spent + min(scope_counters:microseconds() - Now, ?REST_US)},
    case Next of
        #{began := Began} when Now - Began >= ?REPORT_EVERY_US -> begin_report(report(Next));
        _ -> Next
    end.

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
    {AtWork, Waiting, _} = look_at(Newcomers, #{}),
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
-spec is_at_work(atom(), atom()) -> tuple().
is_at_work(Status, Gain) ->
    {'andalso', {'orelse', {'=:=', Status, running}, {'=:=', Status, runnable}}, {'>', Gain, ?LEAST_REDUCTIONS}}.

%% Those at work and those that wait, each with its stack; and the reductions of all.
-spec look_at([named()], #{pid() => integer()}) -> {[{named(), list()}], [{named(), list()}], #{pid() => integer()}}.
look_at(Named, Before) ->
    Calls = scope_bulk:select(Named, [{{'$1', '_'}, [], [['$1', [status, reductions, current_stacktrace]]]}]),
    Answers = lists:zipwith(fun timer:tc/2, lists:duplicate(length(Calls), fun erlang:process_info/2), Calls),
    {Who, Took, Status, Gain, Stack} = {'$1', '$2', '$3', '$4', '$5'},
    Rows = scope_bulk:select(lists:zip3(Named, Answers, scope_bulk:lookup(scope_bulk:column(1, Named), Before, 0)),
                             [{{Who, {Took, [{'_', Status}, {'_', '$6'}, {'_', Stack}]}, '$7'}, [{is_list, Stack}],
                               [{{Who, Took, Status, {'-', '$6', '$7'}, Stack, '$6'}}]}]),
    Having = fun(Guards) -> scope_bulk:select(Rows, [{{Who, Took, Status, Gain, Stack, '_'}, Guards, [{{Who, Stack}}]}]) end,
    IsAtWork = {'orelse', {'>', Took, ?SLOW_ANSWER_US}, is_at_work(Status, Gain)},
    {Having([IsAtWork]), Having([{'not', IsAtWork}, {'=:=', Status, waiting}]),
     maps:from_list(scope_bulk:select(Rows, [{{{'$1', '_'}, '_', '_', '_', '_', '$2'}, [], [{{'$1', '$2'}}]}]))}.

%% A stack has its innermost call first, each as [Module, Function, Arity].
-spec looks([{named(), list()}], boolean(), number()) -> [list()].
looks(Stacks, IsWaiting, Microseconds) ->
    Frame = [{{'$1', '$2', '$3', '_'}, [{'=/=', '$1', proc_lib}], [['$1', '$2', '$3']]}],
    [[Name, IsWaiting, Microseconds, scope_bulk:select(Stack, Frame)] || {{_, Name}, Stack} <- Stacks].

-spec begin_report(sampler()) -> sampler().
begin_report(#{reports := Reports} = Sampler) ->
    TimesCollections = Reports rem ?MICROSTATES_EVERY =:= 0,
    _ = TimesCollections andalso put(has_set_microstates, not erlang:system_flag(microstate_accounting, true)),
    Sampler#{began => scope_counters:microseconds(), own => 0, looks => [],
             origin => scope_counters:wall_times(scheduler_wall_time_all),
             collecting => TimesCollections andalso microseconds_collecting()}.

-spec report(sampler()) -> sampler().
report(#{tell := Tell, origin := Origin, own := Own, looks := Looks, collecting := Before, reports := Reports} = Sampler) ->
    Active = scope_counters:active_between(Origin, scope_counters:wall_times(scheduler_wall_time_all)),
    Collecting = if Before =:= false -> null; true -> max(0, microseconds_collecting() - Before) end,
    release_microstates(),
    _ = Tell(#{stacks => #{active => max(0, round(1.0e6 * Active) - Own), collecting => Collecting, looks => Looks}}),
    Sampler#{reports := Reports + 1, is_busy := 1.0e6 * Active > ?BUSY_SCHEDULERS * ?REPORT_EVERY_US}.

-spec microseconds_collecting() -> integer().
microseconds_collecting() ->
    Times = [Time || #{counters := #{gc := Time}} <- erlang:statistics(microstate_accounting)],
    erlang:convert_time_unit(lists:sum(Times), perf_counter, microsecond).

%% Turns the accounting off, unless somebody else had turned it on.
-spec release_microstates() -> ok.
release_microstates() ->
    _ = erase(has_set_microstates) =:= true andalso erlang:system_flag(microstate_accounting, false),
    ok.
