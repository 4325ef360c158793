%% Makes the nodes' trace events into a timeline, in the form of `Timeline` in src/event/lanes.rs.
%%
%% The VM says when a process leaves its scheduler, but not why. So the time until it is back counts as ready, unless
%% its next act is to take a message that was not yet there when it left: then it was waiting for that.
-module(scope_lanes).
-export([timeline/3]).
-export_type([span/0]).

%% A process that runs for less than 1 part in this, in one function, is asleep and only answering signals.
-define(SLEEPING_SHARE, 20).
%% A timeout that comes sooner is that of `after 0`.
-define(SHORTEST_TIMEOUT_NS, 900000).
%% A send to another node is traced afterwards, and the sender may lose its core first for about this long.
-define(LATEST_SEND_NS, 20000000).
%% A process that leaves this soon after a send has only been traced meanwhile, which is no work to do in parallel.
-define(TRACING_NS, 5000).
%% A process that has left this often from one function, and done nothing else, is being preempted there.
-define(BUSY_TURNS, 3).
-define(FIRST_INTERVALS, 20).

-type time() :: non_neg_integer().
-type span() :: {Phase :: atom(), Opened :: integer(), Closed :: integer()}.
-type state() :: running | ready | 'receive' | timer | pipe | disk.
-type place() :: scope_tracer:place().
%% A running interval has the places at its end and at its start, and a wait has one.
-type interval() :: {End :: time(), state(), [place()], Waker :: non_neg_integer() | null}.
%% The lane that a message came from, when it was sent, and whether that was on another node; or else the kind of wait.
-type origin() :: {non_neg_integer(), time(), boolean()} | timeout | state().

%% A time off the scheduler, with the intervals before it, should it turn out to be a wait.
-record(pause, {since :: time(), place :: place(), before :: [interval()], work = 0 :: time(),
                turns = 0 :: non_neg_integer()}).
%% Intervals have the latest first. The pause is kept until the process acts.
-record(lane, {index :: non_neg_integer(), parent = null :: non_neg_integer() | null, start = 0 :: time(),
               call = none :: mfa() | none, name = [] :: atom() | [], status :: running | off | exited,
               place = 0 :: place(), pause = none :: #pause{} | none, sent = none :: time() | none,
               intervals = [] :: [interval()]}).
%% Sends that have not been taken are kept by their receiver and digest.
-record(picture, {lanes :: #{pid() => #lane{}}, sends :: #{term() => [{pid(), time()}]}, messages = [] :: [tuple()]}).

-spec timeline(pid(), [span()], [scope_trace:findings()]) -> scope_json:value().
timeline(Caller, Spans, Nodes) ->
    Each = fun(Key) -> [maps:get(Key, Node) || Node <- Nodes] end,
    {{_, Opened, _}, {_, _, Closed}} = {hd(Spans), lists:last(Spans)},
    Last = lists:min([Closed | Each(cut)]),
    End = within(Last, Spans),
    Add = fun({Time, Pid, {turn, From, To, Length}}, Picture) ->
                  Entered = add(within(Time, Spans), Pid, {in, From}, Picture),
                  add(min(End, within(Time + Length, Spans)), Pid, {out, To}, Entered);
             ({Time, Pid, What}, Picture) ->
                  add(within(Time, Spans), Pid, What, Picture)
          end,
    Events = lists:keysort(1, [Event || Own <- Each(events), {Time, _, _} = Event <- Own, Time >= Opened, Time < Last]),
    Sends = lists:foldr(fun({Key, Send}, Later) -> Later#{Key => [Send | maps:get(Key, Later, [])]} end, #{},
                        [{{To, Digest}, {Pid, within(Time, Spans)}} || {Time, Pid, {send, To, Digest}} <- Events]),
    #picture{lanes = ByPid, messages = Taken} =
        lists:foldl(Add, #picture{lanes = #{Caller => #lane{index = 0, status = running}}, sends = Sends}, Events),
    Living = lists:foldl(fun maps:merge/2, #{}, Each(living)),
    Ordered = lists:sort([{Lane#lane.index, Pid, finish(End, Lane)} || {Pid, Lane} <- maps:to_list(ByPid)]),
    Texts = ets:new(texts, []),
    Lanes = [scope_json:encoded(lane(Pid, Lane, maps:get(Pid, Living, #{}), Texts))
             || {_, Pid, Lane} <- Ordered],
    Messages = [scope_json:encoded([From, Sent, To, Arrived, tag(Tag, Texts), Bytes])
                || {Sent, Arrived, From, To, Tag, Bytes} <- lists:sort(Taken)],
    #{cores => lists:sum(Each(schedulers)), resolution => lists:max(Each(resolution)), is_cut => Last < Closed,
      erlang_nodes => length(Nodes), lanes => Lanes, messages => Messages,
      names => [Text || {_, Text} <- lists:sort([{Index, Text} || {Text, Index} <- ets:tab2list(Texts)])],
      marks => [[within(Time, Spans), atom_to_binary(Phase)] || {Phase, Time, _} <- Spans, Phase =/= null, Time < Last]}.

%% Where a moment falls once the time between the spans is left out.
-spec within(integer(), [span()]) -> time().
within(Time, Spans) ->
    lists:sum([min(Time, Closed) - Opened || {_, Opened, Closed} <- Spans, Time > Opened]).

-spec add(time(), pid(), scope_tracer:what(), #picture{}) -> #picture{}.
add(Time, Pid, What, #picture{lanes = Lanes} = Before) ->
    Index = map_size(Lanes),
    Lane = case {Lanes, What} of
               {#{Pid := Known}, _} ->
                   Known;
               {_, {spawned, Parent, Call}} ->
                   #lane{index = Index, start = Time, call = Call, status = off,
                         parent = case Lanes of #{Parent := #lane{index = Its}} -> Its; _ -> null end};
               {_, {in, Place}} ->
                   #lane{index = Index, status = off,
                         pause = #pause{since = 0, place = Place, before = []}};
               {_, {register, _}} ->
                   #lane{index = Index, status = off};
               _ ->
                   #lane{index = Index, status = running}
           end,
    {Step, After} = pair(Time, Pid, Lane, What, Before),
    After#picture{lanes = Lanes#{Pid => step(Time, Step, Lane)}}.

%% Finds the send for each message that is taken. Equal messages to one process are taken in the order of sending.
-spec pair(time(), pid(), #lane{}, scope_tracer:what(), #picture{}) -> {tuple(), #picture{}}.
pair(Time, Pid, Lane, {take, Source, Tag, Bytes}, #picture{lanes = Lanes, messages = Messages} = Picture) ->
    case sender(Time, Pid, Source, Picture) of
        {{Sender, Traced}, Sends} ->
            #{Sender := #lane{index = From}} = Lanes,
            Sent = if Traced =< Time -> Traced; Lane#lane.pause =:= none -> Time; true -> reached(Lane) end,
            {{take, {From, Sent, node(Sender) =/= node(Pid)}},
             Picture#picture{sends = Sends, messages = [{Sent, Time, From, Lane#lane.index, Tag, Bytes} | Messages]}};
        Outside ->
            {{take, Outside}, Picture}
    end;
pair(_, _, _, What, Picture) ->
    {What, Picture}.

-spec sender(time(), pid(), scope_tracer:source(), #picture{}) -> {{pid(), time()}, map()} | timeout | state().
sender(Time, Receiver, {sent, Digests}, #picture{lanes = Lanes, sends = Sends}) ->
    case [{{To, Digest}, Queue} || Digest <- Digests, To <- [Receiver, any],
                                   [{Pid, Sent} | _] = Queue <- [maps:get({To, Digest}, Sends, [])], is_map_key(Pid, Lanes),
                                   Sent =< Time + if node(Pid) =:= node(Receiver) -> 0; true -> ?LATEST_SEND_NS end] of
        [] ->
            'receive';
        %% Long sends in a row look like one, which therefore stands for any that follow.
        [{{_, {_, Node}} = Key, [Send | Rest]} | _] ->
            {Send, maps:put({any, {last_long, Node}}, [Send], Sends#{Key := Rest})};
        [{Key, [Send | Rest]} | _] ->
            {Send, Sends#{Key := Rest}}
    end;
sender(_, _, {exit, Pid}, #picture{lanes = Lanes, sends = Sends}) ->
    case Lanes of
        #{Pid := #lane{status = exited} = Lane} -> {{Pid, reached(Lane)}, Sends};
        _ -> 'receive'
    end;
sender(_, _, port, _) -> pipe;
sender(_, _, Timer, _) -> Timer.

-spec step(time(), tuple(), #lane{}) -> #lane{}.
step(_, {register, Name}, Lane) ->
    Lane#lane{name = Name};
step(_, {task, Call}, #lane{call = {'Elixir.Task.Supervised', _, _}} = Lane) ->
    Lane#lane{call = Call};
step(_, _, #lane{status = exited} = Lane) ->
    Lane;
step(Time, {in, Place}, Lane) ->
    (until(Time, ready, [], Lane))#lane{status = running, place = Place};
step(Time, {out, _} = Out, #lane{sent = Sent} = Lane) when Sent =/= none ->
    step(if Time - Sent < ?TRACING_NS -> Sent; true -> Time end, Out, Lane#lane{sent = none});
step(Time, {out, Place}, #lane{place = From} = Lane) ->
    %% A file operation has a turn of its own, on a dirty scheduler.
    State = case {From, Place} of {{prim_file, _, _}, {erts_internal, _, _}} -> disk; _ -> running end,
    Left = until(Time, State, [Place, From], Lane),
    Left#lane{status = off, place = Place, pause = pause(Time, Time - reached(Lane), Place, Left)};
step(Time, {take, Origin}, Lane) ->
    (take(Time, Origin, Lane))#lane{pause = none, sent = none};
step(Time, {send, _, _}, Lane) ->
    Lane#lane{pause = none, sent = Time};
%% A process that is killed in a wait runs only to end.
step(Time, {exit, false}, #lane{pause = #pause{turns = Turns}} = Lane)
  when Turns < ?BUSY_TURNS, element(2, hd(Lane#lane.intervals)) =:= ready ->
    (finish(Time, Lane#lane{status = off}))#lane{status = exited};
step(Time, {exit, _}, Lane) ->
    (finish(Time, Lane))#lane{status = exited};
step(_, _, Lane) ->
    Lane.

-spec pause(time(), integer(), place(), #lane{}) -> #pause{}.
pause(Time, Length, Place, #lane{pause = #pause{place = Place, since = Since, work = Work} = Pause})
  when (Work + Length) * ?SLEEPING_SHARE < Time - Since ->
    Pause#pause{work = Work + Length};
pause(Time, _, Place, #lane{pause = Earlier, intervals = Intervals}) ->
    #pause{since = Time, place = Place, before = Intervals,
           turns = case Earlier of #pause{place = Place, turns = Turns} -> Turns + 1; _ -> 0 end}.

-spec take(time(), origin(), #lane{}) -> #lane{}.
take(Time, Origin, #lane{pause = Pause} = Lane) ->
    Back = reached(Lane),
    case {Origin, Pause} of
        {{From, Sent, IsRemote}, #pause{since = Since, place = Place}} when Sent > Since, Sent =< Back ->
            Woken = wait(Sent, From, rewind(Lane)),
            %% A message from another node is on its way meanwhile.
            if IsRemote -> until(Back, 'receive', [Place], Woken); true -> until(Back, ready, [], Woken) end;
        {{_, Sent, true}, #pause{since = Since}} when Sent =< Since ->
            take(Time, Origin, (take(Time, 'receive', Lane))#lane{pause = none});
        %% The message was there already. A wait of no length says that, with more cores, it might not have been.
        {{From, _, _}, _} ->
            wait(Time, From, until(Time, running, [Lane#lane.place], Lane));
        {timeout, #pause{since = Since}} when Back - Since >= ?SHORTEST_TIMEOUT_NS ->
            take(Time, timer, Lane);
        {State, #pause{place = Place}} when State =/= timeout ->
            until(Back, State, [Place], rewind(Lane));
        _ ->
            Lane
    end.

%% Takes the lane back to where its pause began, with the little that it has run since.
-spec rewind(#lane{}) -> #lane{}.
rewind(#lane{pause = #pause{since = Since, place = Place, before = Before, work = Work}} = Lane) ->
    until(Since + Work, running, [Place], Lane#lane{intervals = Before}).

-spec wait(time(), non_neg_integer(), #lane{}) -> #lane{}.
wait(End, Waker, #lane{place = Place, intervals = Intervals} = Lane) ->
    Lane#lane{intervals = [{max(End, reached(Lane)), 'receive', [Place], Waker} | Intervals]}.

-spec finish(time(), #lane{}) -> #lane{}.
finish(_, #lane{status = exited} = Lane) ->
    Lane;
finish(End, #lane{status = running, place = Place} = Lane) ->
    until(End, running, [Place], Lane);
finish(End, #lane{pause = #pause{turns = Turns, place = Place}} = Lane) when Turns < ?BUSY_TURNS ->
    until(End, case Place of {_, sleep, 1} -> timer; _ -> 'receive' end, [Place], rewind(Lane));
finish(End, Lane) ->
    until(End, ready, [], Lane).

-spec until(time(), state(), [place()], #lane{}) -> #lane{}.
until(End, State, Places, #lane{intervals = Intervals} = Lane) ->
    case End > reached(Lane) of
        true -> Lane#lane{intervals = [{End, State, Places, null} | Intervals]};
        false -> Lane
    end.

-spec reached(#lane{}) -> time().
reached(#lane{intervals = [{End, _, _, _} | _]}) -> End;
reached(#lane{start = Start}) -> Start.

-spec lane(pid(), #lane{}, scope_labels:process() | #{}, ets:tid()) -> scope_json:value().
lane(Pid, #lane{index = Index, intervals = Intervals} = Lane, Living, Texts) ->
    Calls = [Call || Call <- [Lane#lane.call, maps:get(call, Living, none)], Call =/= none],
    %% erpc's processes all have one initial call, so the first function that is seen says more.
    Seen = [Place || {_, _, Places, _} <- lists:sublist(lists:reverse(Intervals), ?FIRST_INTERVALS), Place <- Places],
    Own = [Place || Place <- Calls ++ Seen, cached(function, Place) =/= none],
    Names = [atom_to_binary(Name) || Name <- [Lane#lane.name, maps:get(name, Living, [])], Name =/= []],
    Name = fun(State, Places) ->
               case {[Text || Place <- Places, <<_/binary>> = Text <- [cached(function, Place)]], Living} of
                   {[], _} -> null;
                   {[Text | _], #{unmatched := Count}} when Count > 1, State =:= running ->
                       index(<<Text/binary, ", behind ", (integer_to_binary(Count))/binary, " unmatched messages">>, Texts);
                   {[Text | _], _} -> index(Text, Texts)
               end
           end,
    #{parent => Lane#lane.parent, id => scope_labels:id(Pid), start => Lane#lane.start,
      program => if Index =:= 0 -> <<"caller">>; true -> cached(program, hd(Own ++ Calls ++ [0])) end,
      name => hd(Names ++ [null]), has_exited => Lane#lane.status =:= exited,
      intervals => [scope_json:encoded([End, State, Name(State, Places), Waker])
                    || {End, State, Places, Waker} <- lists:reverse(Intervals)]}.

-spec tag(atom(), ets:tid()) -> non_neg_integer() | null.
tag('', _) -> null;
tag(Tag, Texts) -> index(atom_to_binary(Tag), Texts).

%% A label takes a regular expression, and a timeline has few of them many times.
-spec cached(function | program, place()) -> binary() | none.
cached(Kind, Place) ->
    case get({?MODULE, Kind, Place}) of
        undefined -> put({?MODULE, Kind, Place}, scope_labels:Kind(Place)), cached(Kind, Place);
        Label -> Label
    end.

-spec index(binary(), ets:tid()) -> non_neg_integer().
index(Text, Texts) ->
    case ets:lookup(Texts, Text) of
        [{_, Index}] -> Index;
        [] -> Index = ets:info(Texts, size), true = ets:insert(Texts, {Text, Index}), Index
    end.
