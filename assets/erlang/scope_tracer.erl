%% The process that gets the VM's trace messages, and keeps of each only what a timeline needs.
%%
%% Events go into a table, since collecting a heap that held them would stall the scheduler.
-module(scope_tracer).
-export([start/0, is_full/0, finish/1]).
-export_type([event/0, what/0, place/0, source/0]).

%% The VM preempts a busy process some 50,000 times a second. After this many events, its turns are joined.
-define(EXACT_EVENTS, 50000).
-define(JOINED_NS, 1000000).
%% Hashing a large binary would take far longer than sending it.
-define(MOST_HASHED_BYTES, 1024).
%% A spawn counts as several events, which keeps the lanes within their limit.
-define(SPAWN_WEIGHT, 3).
%% The VM does not trace a send to another node that takes several turns. The sender is only seen to be here.
-define(SENDING, {erts_internal, dsend_continue_trap, 1}).

%% The function that a process is in; the VM does not always know.
-type place() :: mfa() | 0.
%% The digest pairs a receive with its send, and never leaves the nodes.
-type digest() :: term().
%% A message may match several sends, of which the first that exists is the best.
-type source() :: {sent, [digest()]} | {exit, pid()} | timer | timeout | port.
%% A turn is a time on a scheduler in which nothing else was traced.
-type what() :: {in | out, place()} | {turn, place(), place(), Length :: integer()} | {send, pid() | any, digest()}
              | {take, source(), Tag :: atom(), Bytes :: non_neg_integer()} | {spawned, pid(), mfa()} | {task, mfa()}
              | {register, atom()} | {exit, IsNormal :: boolean()}.
-type event() :: {integer(), pid(), what()}.

-record(state, {most :: pos_integer(), offset :: integer(), count = 0 :: non_neg_integer(),
                cut = never :: integer() | never, resolution = 0 :: non_neg_integer()}).

%% The tracer waits for {limit, MostEvents, ClockOffset}.
-spec start() -> pid().
start() ->
    Run = fun() ->
              ?MODULE = ets:new(?MODULE, [named_table]),
              receive {limit, Most, Offset} -> loop(#state{most = Most, offset = Offset}) end
          end,
    spawn_opt(Run, [link, {priority, high}, {message_queue_data, off_heap}, {min_heap_size, 20000}]).

-spec is_full() -> boolean().
is_full() ->
    ets:member(?MODULE, full).

-spec finish(pid()) -> #{events := [event()], cut := integer() | never, resolution := non_neg_integer()}.
finish(Tracer) ->
    Tracer ! {finish, self()},
    receive {Tracer, Found} -> Found end.

-spec loop(#state{}) -> ok.
loop(#state{most = Most, offset = Offset, count = Count, cut = Cut} = State) ->
    receive
        {finish, From} ->
            Events = [Event || {_, Event} <- lists:sort(ets:tab2list(?MODULE))],
            From ! {self(), #{events => Events, cut => Cut, resolution => State#state.resolution}},
            ok;
        _ when Cut =/= never ->
            loop(State);
        Trace when Count >= Most ->
            true = ets:insert(?MODULE, {full}),
            loop(State#state{cut = element(tuple_size(Trace), Trace) + Offset});
        Trace ->
            loop(note(Trace, element(tuple_size(Trace), Trace) + Offset, State))
    end.

%% The dictionary has, for each process, an `in` that is not yet kept and the turn that a next one could join.
-spec note(tuple(), integer(), #state{}) -> #state{}.
note({_, Pid, in, Place, _}, Time, State) ->
    put(Pid, {{Time, Place}, case get(Pid) of {none, Turn} -> Turn; _ -> none end}),
    State;
note({_, Pid, out, Place, _}, Time, #state{count = Count} = State) ->
    case get(Pid) of
        {{_, ?SENDING}, _} when Place =:= ?SENDING ->
            act(Time, Pid, {out, Place}, State);
        _ when Place =:= ?SENDING ->
            act(Time, Pid, {out, Place}, act(Time, Pid, {send, any, {long, node()}}, State));
        {{Began, From}, {Key, First, Earlier}} when Count > ?EXACT_EVENTS, Earlier < ?JOINED_NS,
                                                    element(1, From) =/= prim_file, element(1, First) =/= prim_file ->
            turn(Key, Pid, First, Place, Time, Earlier + Time - Began),
            State#state{resolution = ?JOINED_NS};
        {{Began, From}, _} ->
            turn(Count, Pid, From, Place, Time, Time - Began),
            State#state{count = Count + 1};
        _ ->
            act(Time, Pid, {out, Place}, State)
    end;
note({_, Pid, send, Message, To, _}, Time, State) ->
    act(Time, Pid, {send, if is_pid(To) -> To; true -> any end, digest(Message, erlang:external_size(Message))}, State);
note({_, Pid, 'receive', Message, Sender, _}, Time, State) ->
    Bytes = erlang:external_size(Message),
    Taken = act(Time, Pid, {take, source(Sender, Message, Bytes), scope_labels:tag(Message), Bytes}, State),
    lists:foldl(fun(Call, Sum) -> keep(Time, Pid, {task, Call}, Sum) end, Taken, scope_labels:task(Message));
note({_, Pid, exit, Reason, _}, Time, State) ->
    act(Time, Pid, {exit, Reason =:= normal}, State);
note({_, Pid, spawned, Parent, Call, _}, Time, #state{count = Count} = State) ->
    keep(Time, Pid, {spawned, Parent, scope_labels:initial_call(Call)}, State#state{count = Count + ?SPAWN_WEIGHT - 1});
note({_, Pid, register, Name, _}, Time, State) ->
    keep(Time, Pid, {register, Name}, State);
note(_, _, State) ->
    State.

-spec turn(non_neg_integer(), pid(), place(), place(), integer(), integer()) -> true.
turn(Key, Pid, From, To, End, Length) ->
    put(Pid, {none, {Key, From, Length}}),
    ets:insert(?MODULE, {Key, {End - Length, Pid, {turn, From, To, Length}}}).

%% Keeps what a process did while it ran.
-spec act(integer(), pid(), what(), #state{}) -> #state{}.
act(Time, Pid, What, State) ->
    case erase(Pid) of
        {{Began, Place}, _} -> keep(Time, Pid, What, keep(Began, Pid, {in, Place}, State));
        _ -> keep(Time, Pid, What, State)
    end.

-spec keep(integer(), pid(), what(), #state{}) -> #state{}.
keep(Time, Pid, What, #state{count = Count} = State) ->
    true = ets:insert(?MODULE, {Count, {Time, Pid, What}}),
    State#state{count = Count + 1}.

-spec source({atom(), term()}, term(), non_neg_integer()) -> source().
source({clock_service, _}, timeout, _) -> timeout;
source({clock_service, _}, _, _) -> timer;
source({_, Port}, _, _) when is_port(Port) -> port;
source(_, {_, Monitor, process, Pid, _}, _) when is_reference(Monitor), is_pid(Pid) -> {exit, Pid};
source({_, Pid}, {'DOWN', _, process, _, _}, _) when is_pid(Pid) -> {exit, Pid};
source(_, {'EXIT', Pid, _}, _) when is_pid(Pid) -> {exit, Pid};
source({Node, _}, Message, Bytes) when Node =/= node(), Bytes > ?MOST_HASHED_BYTES ->
    {sent, [digest(Message, Bytes), {long, Node}, {last_long, Node}]};
source(_, Message, Bytes) -> {sent, [digest(Message, Bytes)]}.

-spec digest(term(), non_neg_integer()) -> digest().
digest(Message, Bytes) when Bytes =< ?MOST_HASHED_BYTES -> erlang:phash2(Message);
digest(Message, _) -> scope_labels:tag(Message).
