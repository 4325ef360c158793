%% What a workload calls: timing, holds and reports.
-module(scope_trial).
-export([configure/1, budget/0, timed/2, repeated/2, untimed/1, span/2, measure/3, hold/0, report/1, warn/2, answer/2]).
-export_type([measured/1]).

%% The name of a timed span, or null. A named span also gets metrics of its own.
-type phase() :: atom().
-type seconds() :: float().
%% Work of arity 1 is given the result of its previous call.
-type work(Result) :: fun(() -> Result) | fun((Result) -> Result).
%% What work gave, how often it was called, and how long all calls took.
-type measured(Result) :: {Result, pos_integer(), seconds()}.

%% The budget is in nanoseconds; with 0, work is called once.
-spec configure(non_neg_integer()) -> ok.
configure(Budget) ->
    persistent_term:put(?MODULE, Budget).

-spec budget() -> non_neg_integer().
budget() ->
    persistent_term:get(?MODULE).

-spec timed(phase(), fun(() -> Result)) -> {Result, seconds()}.
timed(Phase, Work) ->
    span(Phase, fun() -> measure(Work, none, 0) end).

%% Calls Work until the budget is spent. Returns its last result and the time per call.
-spec repeated(phase(), fun(() -> Result)) -> {Result, seconds()}.
repeated(Phase, Work) ->
    span(Phase, fun() -> measure(Work, none, budget()) end).

%% The time per call of a baseline, outside the trial's window.
-spec untimed(fun(() -> term())) -> seconds().
untimed(Work) ->
    {_, Calls, Elapsed} = measure(Work, none, budget() div 4),
    Elapsed / Calls.

%% Waits, untimed, while the probe and spawnscope each take a sample.
-spec hold() -> ok.
hold() ->
    scope_probe:look(),
    scope_channel:ask(hold).

-spec report(#{atom() | binary() => number() | null}) -> ok.
report(Metrics) ->
    scope_channel:tell(#{metrics => Metrics}).

%% Equal texts are shown as one warning, so leave out counts and pids.
-spec warn(io:format(), [term()]) -> ok.
warn(Format, Args) ->
    scope_channel:tell(#{warning => scope_json:text(Format, Args)}).

%% Reports the answer, or fails the trial if it is not the expected one.
-spec answer(Answer, Answer) -> ok when Answer :: integer() | binary().
answer(Same, Same) when is_integer(Same) -> scope_channel:tell(#{answer => integer_to_binary(Same)});
answer(Same, Same) -> scope_channel:tell(#{answer => Same});
answer(Found, Expected) -> scope_node:fail("wrong answer: ~0tp, and it should be ~0tp", [Found, Expected]).

%% Runs Measure, which times itself, inside the trial's window. Returns its result and the time per call.
-spec span(phase(), fun(() -> measured(Result))) -> {Result, seconds()}.
span(Phase, Measure) ->
    Before = scope_probe:active(),
    scope_channel:ask(#{'begin' => #{phase => Phase}}),
    {Result, Calls, Elapsed} = scope_trace:span(Phase, Measure),
    Active = case scope_probe:active() of
                 null -> null;
                 After -> max(0, After - Before)
             end,
    scope_channel:ask(#{'end' => #{elapsed_s => Elapsed, calls => Calls, active_s => Active}}),
    {Result, Elapsed / Calls}.

%% Calls Work until this budget is spent, and at least once.
-spec measure(work(Result), Result | none, non_neg_integer()) -> measured(Result).
measure(Work, Initial, Budget) ->
    batches(Work, Initial, 1, 1, erlang:monotonic_time(nanosecond), Budget).

%% Batches grow until reading the clock costs nothing beside them.
-spec batches(work(Result), Result | none, pos_integer(), pos_integer(), integer(), non_neg_integer()) ->
          measured(Result).
batches(Work, Previous, Batch, Calls, Start, Budget) ->
    Result = if is_function(Work, 0) -> batch(Work, Batch); true -> batch(Work, Previous, Batch) end,
    case erlang:monotonic_time(nanosecond) - Start of
        Elapsed when Elapsed >= Budget -> {Result, Calls, Elapsed / 1.0e9};
        Elapsed when Elapsed < Budget div 16 -> batches(Work, Result, 2 * Batch, Calls + 2 * Batch, Start, Budget);
        _ -> batches(Work, Result, Batch, Calls + Batch, Start, Budget)
    end.

-spec batch(fun(() -> Result), pos_integer()) -> Result.
batch(Work, 1) -> Work();
batch(Work, Left) -> _ = Work(), batch(Work, Left - 1).

-spec batch(fun((Result) -> Result), Result, non_neg_integer()) -> Result.
batch(_, Result, 0) -> Result;
batch(Work, Previous, Left) -> batch(Work, Work(Previous), Left - 1).
