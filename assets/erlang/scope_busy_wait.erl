%% A light load that comes in bursts, so that the schedulers keep running out
%% of work and have to decide whether to spin or to sleep.
-module(scope_busy_wait).
-export([run/1]).

%% Extra digits that absorb the truncation of each term.
-define(GUARD, 10).
-define(KNOWN, <<"3.14159265358979323846264338327950288419716939937510582097494459230781640628620899">>).

-spec run(#{processes := pos_integer(), burst := pos_integer(), pause := number(), digits := pos_integer()}) -> ok.
run(#{processes := Processes, burst := Burst, pause := Pause, digits := Digits}) ->
    Pi = pi(Digits),
    Work = fun() -> bursts(Processes, Burst, round(1000 * Pause), Digits, Pi) end,
    _ = scope_trial:repeated(null, Work),
    Checked = min(byte_size(Pi), byte_size(?KNOWN)),
    <<_:Checked/binary, Beyond/binary>> = Pi,
    scope_trial:answer(Pi, <<(binary:part(?KNOWN, 0, Checked))/binary, Beyond/binary>>).

-spec bursts(integer(), pos_integer(), non_neg_integer(), pos_integer(), binary()) -> ok.
bursts(Left, _, _, _, _) when Left =< 0 ->
    ok;
bursts(Left, Burst, PauseMs, Digits, Pi) ->
    Root = self(),
    Workers = [spawn_link(fun() -> Root ! {self(), pi(Digits)} end) || _ <- lists:seq(1, min(Left, Burst))],
    timer:sleep(PauseMs),
    _ = [receive {Worker, Found} -> Found =:= Pi orelse scope_trial:answer(Found, Pi) end || Worker <- Workers],
    bursts(Left - Burst, Burst, PauseMs, Digits, Pi).

%% Machin: pi = 16 arccot 5 - 4 arccot 239, in fixed point.
-spec pi(pos_integer()) -> binary().
pi(Digits) ->
    One = binary_to_integer(<<"1", (binary:copy(<<"0">>, Digits + ?GUARD))/binary>>),
    <<Whole, Fraction:Digits/binary, _/binary>> = integer_to_binary(16 * arccot(5, One) - 4 * arccot(239, One)),
    <<Whole, ".", Fraction/binary>>.

-spec arccot(pos_integer(), pos_integer()) -> integer().
arccot(X, One) ->
    terms(One div X, X * X, 1, 0).

-spec terms(integer(), pos_integer(), pos_integer(), integer()) -> integer().
terms(0, _, _, Sum) ->
    Sum;
terms(Power, Square, Odd, Sum) ->
    true = erlang:yield(),
    terms(-Power div Square, Square, Odd + 2, Sum + Power div Odd).
