%% Counts the processes that crash and are started again, without tracing.
%%
%% A registered name that has a new process is followed with a monitor from one process to the next. That finds the
%% reason, and needs no supervisor. A child without a name is found in its supervisor's own list of restarts.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_restarts).
-export([new_restarts/0, take_restarts/2, note_down/3, follow/3]).
-export_type([restarts/0]).

%% Bounds on the work of a tick. Whatever is passed over makes the counts lower bounds.
-define(MOST_FOLLOWED, 50).
-define(MOST_ASKED, 5).
%% With more names than this, they are compared less often, in proportion.
-define(NAMES_PER_TICK, 1000).
%% A process that lives for this many ticks is no longer followed.
-define(PATIENCE, 60).
%% A supervisor's state is copied to be read, so one with a larger heap is not asked.
-define(LARGEST_SUPERVISOR_WORDS, 50000).
-define(ANSWER_MS, 20).

%% `monitors` has the name that each follows, and the tick at which it began. `supervisors` has the reductions of
%% each at the last tick, and `counted` the last second whose restarts have been counted, with its links then.
-type restarts() :: #{atom() => term()}.

-spec new_restarts() -> restarts().
new_restarts() ->
    #{tick => 0, names => none, names_due => 0, monitors => #{}, quota => ?MOST_FOLLOWED, crashes => #{},
      supervisors => [], counted => #{}, began => erlang:monotonic_time(second)}.

%% The restarts since the last tick.
-spec take_restarts([pid()], restarts()) -> {[map()], restarts()}.
take_restarts(Supervisors, #{tick := Tick, crashes := Crashes, monitors := Monitors} = State) ->
    Old = [Monitor || Tick rem 10 =:= 0, {Monitor, {_, Since}} <- maps:to_list(Monitors), Tick - Since > ?PATIENCE],
    _ = [demonitor(Monitor, [flush]) || Monitor <- Old],
    Fresh = State#{tick := Tick + 1, crashes := #{}, quota := ?MOST_FOLLOWED, monitors := maps:without(Old, Monitors)},
    {Supervised, Next} = ask_supervisors(Supervisors, compare_names(Fresh)),
    {[#{name => atom_to_binary(Name), count => Count, reason => Reason} || {Name, {Count, Reason}} <- maps:to_list(Crashes)]
     ++ Supervised, Next}.

-spec compare_names(restarts()) -> restarts().
compare_names(#{tick := Tick, names_due := Due} = State) when Tick < Due ->
    State;
compare_names(#{tick := Tick, names := Before} = State) ->
    Names = registered(),
    Now = lists:zip(Names, lists:map(fun erlang:whereis/1, Names)),
    New = if Before =:= none -> []; true -> lists:sublist(Now -- Before, ?MOST_FOLLOWED div 2) end,
    lists:foldl(fun({Name, _}, Next) -> follow(Name, 0, Next) end,
                State#{names := Now, names_due := Tick + length(Names) div ?NAMES_PER_TICK}, New).

%% Monitors the name's process. If it has none yet, the probe is sent {follow, Name, _} a few times, ever later.
-spec follow(atom(), non_neg_integer(), restarts()) -> restarts().
follow(Name, Tries, #{tick := Tick, monitors := Monitors, quota := Quota} = State) ->
    IsWanted = Quota > 0 andalso map_size(Monitors) < ?MOST_FOLLOWED
        andalso not lists:keymember(Name, 1, maps:values(Monitors)),
    case IsWanted andalso whereis(Name) of
        Pid when is_pid(Pid) ->
            State#{monitors := Monitors#{monitor(process, Pid) => {Name, Tick}}, quota := Quota - 1};
        undefined when Tries > 0 ->
            _ = erlang:send_after(256 bsr (2 * Tries), self(), {follow, Name, Tries - 1}),
            State;
        _ ->
            State
    end.

-spec note_down(reference(), term(), restarts()) -> restarts().
note_down(Monitor, Reason, #{monitors := Monitors, crashes := Crashes} = State) ->
    case {maps:take(Monitor, Monitors), reason_tag(Reason)} of
        {error, _} ->
            State;
        {{_, Others}, Tag} when Tag =:= normal; Tag =:= shutdown; Tag =:= noproc, Reason =:= noproc ->
            State#{monitors := Others};
        {{{Name, _}, Others}, Tag} ->
            {Count, _} = maps:get(Name, Crashes, {0, null}),
            Text = if Tag =:= [] -> null; true -> atom_to_binary(Tag) end,
            follow(Name, 4, State#{monitors := Others, crashes := Crashes#{Name => {Count + 1, Text}}})
    end.

%% The atom that a reason begins with. The rest can hold users' data, and is never sent.
-spec reason_tag(term()) -> atom() | [].
reason_tag(Reason) when is_atom(Reason) -> Reason;
reason_tag(#{'__struct__' := Exception}) -> reason_tag(Exception);
reason_tag(Reason) when tuple_size(Reason) > 0 -> reason_tag(element(1, Reason));
reason_tag(_) -> [].

%% Only a supervisor that has run since the last tick can have restarted a child.
-spec ask_supervisors([pid()], restarts()) -> {[map()], restarts()}.
ask_supervisors(Pids, #{supervisors := Before, counted := Counted, began := Began, tick := Tick} = State) ->
    Now = scope_bulk:infos(Pids, reductions),
    Changed = scope_bulk:column(1, Now -- Before),
    Active = Changed -- (Pids -- scope_bulk:column(1, Before)),
    %% The supervisors take turns if there are many.
    {Later, First} = lists:split((Tick * ?MOST_ASKED) rem max(1, length(Active)), Active),
    Asked = lists:sublist(First ++ Later, ?MOST_ASKED),
    Answers = lists:append([ask_supervisor(Pid, maps:get(Pid, Counted, {Began, none})) || Pid <- Asked]),
    %% Answering takes reductions too.
    After = maps:merge(maps:from_list(Now), maps:from_list(scope_bulk:infos(Asked, reductions))),
    {lists:append(scope_bulk:column(1, Answers)),
     State#{supervisors := maps:to_list(After),
            counted := maps:with(Pids, maps:merge(Counted, maps:from_list(scope_bulk:column(2, Answers))))}}.

%% The list of restarts has their times in whole seconds, so only seconds that are over are counted.
-spec ask_supervisor(pid(), {integer(), list() | none}) -> [{[map()], {pid(), {integer(), list()}}}].
ask_supervisor(Pid, {Counted, LinksBefore}) ->
    Last = erlang:monotonic_time(second) - 1,
    [begin
         Count = length(scope_bulk:select(Times, [{'$1', [{'>', '$1', Counted}, {'=<', '$1', Last}], [1]}])),
         Children = [scope_names:name(Child) || Count > 0, is_list(LinksBefore),
                                                Child <- lists:sublist(Links -- LinksBefore, 3),
                                                is_pid(Child), node(Child) =:= node()],
         Name = case lists:usort(Children) -- [<<"(ended)">>, <<"(unnamed)">>] of [Only] -> Only; _ -> null end,
         {[#{name => Name, supervisor => scope_names:name(Pid), count => Count} || Count > 0], {Pid, {Last, Links}}}
     end || {_, Words} <- [process_info(Pid, total_heap_size)], Words =< ?LARGEST_SUPERVISOR_WORDS,
            Times <- restart_times(catch sys:get_state(Pid, ?ANSWER_MS)), {_, Links} <- [process_info(Pid, links)]].

%% The state is OTP's record or Elixir's DynamicSupervisor. Anything else gives nothing.
-spec restart_times(term()) -> [[integer()]].
restart_times(#{restarts := Times}) when is_list(Times) -> [Times];
restart_times(State) when element(1, State) =:= state, is_list(element(8, State)) -> [element(8, State)];
restart_times(_) -> [].
