%% What a workload calls: timing, holds and reports.
-module(scope_trial).
-export([configure/1, timed/2, repeated/2, untimed/1, hold/0, report/1, answer/2]).

%% A named phase has metrics of its own.
-type phase() :: atom().
-type seconds() :: float().

%% The budget is in nanoseconds; with 0, work is called once.
-spec configure(non_neg_integer()) -> ok.
configure(Budget) ->
    persistent_term:put(?MODULE, Budget).

-spec timed(phase(), fun(() -> Result)) -> {Result, seconds()}.
timed(Phase, Work) ->
    span(Phase, Work, 0).

%% Calls Work until the budget is spent. Returns its last result and the time per call.
-spec repeated(phase(), fun(() -> Result)) -> {Result, seconds()}.
repeated(Phase, Work) ->
    span(Phase, Work, persistent_term:get(?MODULE)).

%% The time per call of a baseline, outside the trial's window.
-spec untimed(fun(() -> term())) -> seconds().
untimed(Work) ->
    {_, Calls, Elapsed} = measure(Work, persistent_term:get(?MODULE) div 4),
    Elapsed / Calls.

%% Lets the probe and the observer look while nothing is timed.
-spec hold() -> ok.
hold() ->
    scope_probe:look(),
    scope_channel:ask(hold).

-spec report(#{atom() | binary() => number() | null}) -> ok.
report(Metrics) ->
    scope_channel:tell(#{metrics => Metrics}).

%% Reports the answer, or fails the trial if it is not the expected one.
-spec answer(Answer, Answer) -> ok when Answer :: integer() | binary().
answer(Same, Same) when is_integer(Same) -> scope_channel:tell(#{answer => integer_to_binary(Same)});
answer(Same, Same) -> scope_channel:tell(#{answer => Same});
answer(Found, Expected) -> scope_node:fail("wrong answer: ~0tp, and it should be ~0tp", [Found, Expected]).

-spec span(phase(), fun(() -> Result), non_neg_integer()) -> {Result, seconds()}.
span(Phase, Work, Budget) ->
    Before = scope_probe:active(),
    scope_channel:ask(#{'begin' => #{phase => Phase}}),
    {Result, Calls, Elapsed} = measure(Work, Budget),
    Active = case scope_probe:active() of
                 null -> null;
                 After -> max(0, After - Before)
             end,
    scope_channel:ask(#{'end' => #{elapsed_s => Elapsed, calls => Calls, active_s => Active}}),
    {Result, Elapsed / Calls}.

-spec measure(fun(() -> Result), non_neg_integer()) -> {Result, pos_integer(), seconds()}.
measure(Work, Budget) ->
    batches(Work, 1, 1, erlang:monotonic_time(nanosecond), Budget).

%% Batches grow until reading the clock costs nothing beside them.
-spec batches(fun(() -> Result), pos_integer(), pos_integer(), integer(), non_neg_integer()) ->
          {Result, pos_integer(), seconds()}.
batches(Work, Batch, Calls, Start, Budget) ->
    Result = batch(Work, Batch),
    case erlang:monotonic_time(nanosecond) - Start of
        Elapsed when Elapsed >= Budget -> {Result, Calls, Elapsed / 1.0e9};
        Elapsed when Elapsed < Budget div 16 -> batches(Work, 2 * Batch, Calls + 2 * Batch, Start, Budget);
        _ -> batches(Work, Batch, Calls + Batch, Start, Budget)
    end.

-spec batch(fun(() -> Result), pos_integer()) -> Result.
batch(Work, 1) -> Work();
batch(Work, Left) -> _ = Work(), batch(Work, Left - 1).
