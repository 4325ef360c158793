%% The processes that the user's call spawns: waiting for them, and naming those it leaves.
%%
%% processes/0 takes up to a millisecond however few there are, so the timed window must not wait
%% for it. Instead a tracker process keeps count of the processes that are not the call's. The
%% call's own have all ended when the node has no more processes than that.
-module(scope_tree).
-export([track/1, await/1, warn_of_survivors/1, describe/1]).
-export_type([tree/0]).

%% How long wait = "tree" waits for one process before it checks whether all of them are blocked.
-define(BLOCKED_MS, 5000).
-define(MOST_NAMES, 3).
-define(MOST_INSPECTED, 10000).

-record(tree, {tracker :: pid(), others :: atomics:atomics_ref(), modules :: [module()],
               %% How long to poll the count before asking for a list of processes to monitor.
               poll_us = 0 :: non_neg_integer()}).
-opaque tree() :: #tree{}.
-type pids() :: #{pid() => reference()}.

%% Processes that start from now on belong to the tree. Modules are the user's own.
-spec track([module()]) -> tree().
track(Modules) ->
    Others = atomics:new(1, []),
    Tracker = spawn(fun() -> tracker(monitor_all(processes(), #{}), Others) end),
    Tree = #tree{tracker = Tracker, others = Others, modules = Modules},
    %% Polling for as long as a list takes wastes at most as much CPU as the list does.
    Tree#tree{poll_us = lists:min([element(1, timer:tc(fun() -> members(Tree) end)) || _ <- [1, 2, 3]])}.

%% Returns when every process of the tree has ended.
-spec await(tree()) -> ok.
await(Tree) ->
    case is_empty(Tree) of
        true -> ok;
        false -> poll(Tree, erlang:monotonic_time(microsecond) + Tree#tree.poll_us)
    end.

%% The text has no count and no pid, so that every trial gives the same warning.
-spec warn_of_survivors(tree()) -> ok.
warn_of_survivors(Tree) ->
    case names(members(Tree), Tree) of
        [] -> ok;
        Names -> scope_trial:warn("Erlang processes in ~ts were still alive when the call returned, and were cut off; "
                                  "if they never end by themselves, send them a message that stops them, "
                                  "and then wait = \"tree\" waits for them", [Names])
    end.

-spec is_empty(tree()) -> boolean().
is_empty(#tree{others = Others}) ->
    erlang:system_info(process_count) =< atomics:get(Others, 1).

-spec poll(tree(), integer()) -> ok.
poll(Tree, Deadline) ->
    erlang:yield(),
    case {is_empty(Tree), erlang:monotonic_time(microsecond) < Deadline} of
        {true, _} -> ok;
        {false, true} -> poll(Tree, Deadline);
        {false, false} -> poll_until_listed(Tree, request_members(Tree))
    end.

%% Polling goes on while the tracker makes its list, in case the tree ends meanwhile.
-spec poll_until_listed(tree(), reference()) -> ok.
poll_until_listed(Tree, Alias) ->
    erlang:yield(),
    receive
        {Alias, Pids} ->
            _ = lists:foldl(fun(Pid, Patience) -> await_exit(monitor(process, Pid), Patience, Tree) end,
                            ?BLOCKED_MS, Pids),
            await(Tree)
    after 0 ->
        case is_empty(Tree) of
            false ->
                poll_until_listed(Tree, Alias);
            true ->
                _ = unalias(Alias),
                receive {Alias, _} -> ok after 0 -> ok end
        end
    end.

%% Returns the patience for the next process, which is endless once the warning has been given.
-spec await_exit(reference(), timeout(), tree()) -> timeout().
await_exit(Monitor, Patience, Tree) ->
    receive
        {'DOWN', Monitor, process, _, _} -> Patience
    after Patience ->
        await_exit(Monitor, case warn_if_blocked(Tree) of true -> infinity; false -> Patience end, Tree)
    end.

%% Only a warning, since a timer or a port may yet wake them.
-spec warn_if_blocked(tree()) -> boolean().
warn_if_blocked(Tree) ->
    Pids = case erlang:statistics(total_active_tasks_all) of 1 -> members(Tree); _ -> [] end,
    Pids =/= [] andalso lists:all(fun is_blocked/1, Pids) andalso
        ok =:= scope_trial:warn("wait = \"tree\" was kept waiting by Erlang processes in ~ts, all blocked in a receive; "
                                "if no message is on its way, send them one that stops them", [names(Pids, Tree)]).

-spec is_blocked(pid()) -> boolean().
is_blocked(Pid) ->
    case process_info(Pid, [status, current_function]) of
        [{_, waiting}, {_, {_, Function, _}}] -> Function =/= sleep;
        _ -> false
    end.

-spec members(tree()) -> [pid()].
members(Tree) ->
    Alias = request_members(Tree),
    receive {Alias, Pids} -> Pids end.

-spec request_members(tree()) -> reference().
request_members(#tree{tracker = Tracker}) ->
    Alias = alias([reply]),
    Tracker ! {members, Alias},
    Alias.

%% Known holds the processes that are not the tree's, and Others their number.
-spec tracker(pids(), atomics:atomics_ref()) -> no_return().
tracker(Known, Others) ->
    atomics:put(Others, 1, map_size(Known)),
    receive
        {'DOWN', _, process, Pid, _} ->
            tracker(maps:remove(Pid, Known), Others);
        {members, Alias} ->
            New = [{Pid, Leader} || Pid <- processes(), not is_map_key(Pid, Known),
                                    {_, Leader} <- [process_info(Pid, group_leader)]],
            %% The processes of an application that the call started have another group leader.
            Ours = group_leader(),
            Alive = maps:filter(fun(Pid, _) -> is_process_alive(Pid) end,
                                monitor_all([Pid || {Pid, Leader} <- New, Leader =/= Ours], Known)),
            atomics:put(Others, 1, map_size(Alive)),
            Alias ! {Alias, [Pid || {Pid, Leader} <- New, Leader =:= Ours]},
            tracker(Alive, Others)
    end.

-spec monitor_all([pid()], pids()) -> pids().
monitor_all(Pids, Known) ->
    maps:merge(Known, maps:from_list([{Pid, monitor(process, Pid)} || Pid <- Pids])).

%% The functions that these processes run, as text; empty if they have all ended.
-spec names([pid()], tree()) -> unicode:chardata().
names(Pids, #tree{modules = Modules}) ->
    Names = [Name || Pid <- lists:sublist(Pids, ?MOST_INSPECTED), Name <- name(Pid, Modules, 10)],
    lists:join(", ", lists:sublist(lists:usort(Names), ?MOST_NAMES)).

%% The outermost function of the user's on the stack, which changes least while a process runs.
-spec name(pid(), [module()], non_neg_integer()) -> [binary()].
name(Pid, Modules, Tries) ->
    case process_info(Pid, current_stacktrace) of
        undefined ->
            [];
        {_, [{erlang, apply, _, _}]} when Tries > 0 ->
            %% The process has not run yet.
            timer:sleep(1),
            name(Pid, Modules, Tries - 1);
        {_, Stack} ->
            Frames = [{Module, Function, Arity} || {Module, Function, Arity, _} <- lists:reverse(Stack)],
            Own = [Frame || {Module, _, _} = Frame <- Frames, lists:member(Module, Modules)],
            Started = [proc_lib:translate_initial_call(Pid) || {proc_lib, _, _} <- Frames],
            [describe(Frame) || Frame <- lists:sublist(Own ++ Started ++ Frames, 1)]
    end.

%% A fun is named by the function that holds it: '-start/1-fun-0-' reads as start/1.
-spec describe(mfa()) -> binary().
describe({Module, Function, Arity}) ->
    Name = case re:run(atom_to_binary(Function), "^-(.+?/[0-9]+)-", [unicode, {capture, [1], binary}]) of
               {match, [Holder]} -> Holder;
               nomatch -> scope_json:text("~ts/~b", [Function, Arity])
           end,
    case atom_to_binary(Module) of
        <<"Elixir.", Elixir/binary>> -> <<Elixir/binary, ".", Name/binary>>;
        Erlang -> <<Erlang/binary, ":", Name/binary>>
    end.
