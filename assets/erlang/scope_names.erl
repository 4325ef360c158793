%% What to call a process, and the text of its stack.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_names).
-export([kinds/1, kind_text/1, name/1, label/1, pid_text/1, dictionary_value/2, function_text/1, frame_text/1]).
-export_type([kind/0]).

%% Before OTP 26.2 a dictionary can only be copied whole, and may fill the heap. So that of a large heap is read only
%% once, and that of a very large one never. These are in words.
-define(LARGE_HEAP, 1000000).
-define(LARGEST_HEAP_TO_COPY, 16000000).
-define(KEYS, ['$initial_call', '$process_label', '$ancestors']).
%% The modules between a launched node's workload and the probe.
-define(HARNESS, [scope_probe, scope_channel, scope_trial, scope_node, scope_user, scope_cost, scope_cluster, scope_clients]).

%% A supervisor has its registered name, or else its callback module.
-type kind() :: mfa() | {supervisor, atom()}.

%% For each process: its callback module, its initial call, or for a fun the outermost function on its stack.
-spec kinds([pid()]) -> [kind()].
kinds(Pids) ->
    Infos = scope_bulk:infos(Pids, [initial_call, total_heap_size, registered_name]),
    Having = fun(Initial, Guards) ->
                 scope_bulk:select(Infos, [{{'$1', [{'_', Initial}, {'_', '$2'}, '_']}, Guards, ['$1']}])
             end,
    Largest = case reads_single_keys() of true -> infinity; false -> ?LARGEST_HEAP_TO_COPY end,
    Behaviours = Having({proc_lib, '_', '_'}, [{'=<', '$2', Largest}]),
    Funs = Having({erlang, apply, 2}, []) ++ Having({proc_lib, '_', '_'}, [{'>', '$2', Largest}]),
    Calls = lists:zip(Behaviours, lists:map(fun proc_lib:translate_initial_call/1, Behaviours)) ++ outermost(Funs),
    Head = fun(Call) -> {{'_', ['_', '_', {'_', '$2'}]}, Call} end,
    %% supervisor2 is RabbitMQ's copy of the module.
    scope_bulk:select(lists:zip(Infos, scope_bulk:lookup(Pids, maps:from_list(Calls), none)),
                      [{Head({'$1', '_', '_'}), [{is_atom, '$2'}, {'orelse', {'=:=', '$1', supervisor}, {'=:=', '$1', supervisor2}}],
                        [{{supervisor, '$2'}}]},
                       {Head({supervisor, '$1', '_'}), [], [{{supervisor, '$1'}}]},
                       {Head({supervisor2, '_', '_'}), [], [{{supervisor, supervisor2}}]},
                       {{'_', {'$1', '$2', '$3'}}, [{is_atom, '$1'}, {is_atom, '$2'}, {is_integer, '$3'}],
                        [{{'$1', '$2', '$3'}}]},
                       {{{'_', [{'_', '$1'}, '_', '_']}, '_'}, [], ['$1']},
                       {'_', [], [{{erlang, apply, 2}}]}]).

-dialyzer({no_improper_lists, outermost/1}).
-spec outermost([pid()]) -> [{pid(), mfa()}].
outermost(Pids) ->
    Stacks = scope_bulk:select(scope_bulk:infos(Pids, current_stacktrace),
                               [{{'$1', {'_', '$2'}}, [{is_list, '$2'}], [{{'$1', '$2'}}]}]),
    Reversed = lists:map(fun lists:reverse/1, scope_bulk:column(2, Stacks)),
    Frame = {'$2', '$3', '$4', '_'},
    scope_bulk:select(lists:zip(scope_bulk:column(1, Stacks), Reversed),
                      [{{'$1', Pattern}, [], [{{'$1', {{'$2', '$3', '$4'}}}}]}
                       || Pattern <- [[{proc_lib, '_', '_', '_'}, Frame | '_'], [Frame | '_']]]).

-spec reads_single_keys() -> boolean().
reads_single_keys() ->
    try erlang:apply(erlang, process_info, [self(), {dictionary, key}]) of
        _ -> true
    catch
        error:badarg -> false
    end.

-spec dictionary_value(pid(), atom()) -> term().
dictionary_value(Pid, Key) ->
    Found = case reads_single_keys() of
                true -> [erlang:apply(erlang, process_info, [Pid, {dictionary, Key}])];
                false -> [lists:keyfind(Key, 1, naming_entries(Pid))]
            end,
    case Found of [{_, Value}] -> Value; _ -> undefined end.

-spec naming_entries(pid()) -> [{atom(), term()}].
naming_entries(Pid) ->
    case {get({naming_entries, Pid}), process_info(Pid, total_heap_size)} of
        {undefined, {_, Words}} when Words =< ?LARGEST_HEAP_TO_COPY ->
            Entries = [Entry || {_, Dictionary} <- [process_info(Pid, dictionary)], Key <- ?KEYS,
                                {_, _} = Entry <- [lists:keyfind(Key, 1, Dictionary)]],
            _ = Words > ?LARGE_HEAP andalso put({naming_entries, Pid}, Entries),
            Entries;
        {undefined, _} -> [];
        {Known, _} -> Known
    end.

-spec kind_text(kind()) -> binary().
kind_text({supervisor, Name}) -> atom_to_binary(Name);
kind_text(Function) -> function_text(Function).

%% A process's registered name, its label if that is an atom, its callback module, or a function.
-spec name(pid()) -> binary().
name(Pid) ->
    case process_info(Pid, [registered_name, initial_call]) of
        [{_, []}, {_, {proc_lib, _, _}}] ->
            case dictionary_value(Pid, '$process_label') of
                Label when is_atom(Label), Label =/= undefined -> atom_to_binary(Label);
                _ -> behaviour_name(dictionary_value(Pid, '$initial_call'), Pid)
            end;
        [{_, []}, {_, {erlang, apply, _}}] -> stack_name(Pid);
        [{_, []}, {_, Initial}] -> function_text(Initial);
        [{_, Registered}, _] -> atom_to_binary(Registered);
        undefined -> <<"(ended)">>
    end.

-spec behaviour_name(term(), pid()) -> binary().
behaviour_name({supervisor, Module, _}, _) when is_atom(Module) ->
    atom_to_binary(Module);
behaviour_name({Module, Function, Arity}, _) when is_atom(Module), is_atom(Function), is_integer(Arity) ->
    function_text({Module, Function, Arity});
behaviour_name(_, Pid) ->
    stack_name(Pid).

%% The outermost function that is the process's own. A workload that has returned has none.
-spec stack_name(pid()) -> binary().
stack_name(Pid) ->
    Functions = [{Module, Function, Arity} || {_, [_ | _] = Stack} <- [process_info(Pid, current_stacktrace)],
                                              {Module, Function, Arity, _} <- lists:reverse(Stack), Module =/= proc_lib],
    case {[Own || Own <- Functions, not lists:member(element(1, Own), ?HARNESS)], Functions} of
        {[Outermost | _], _} -> function_text(Outermost);
        {[], [{Module, Function, _} | _]} when Function =:= run, Module =:= scope_node; Module =:= scope_cost ->
            <<"(spawnscope)">>;
        {[], [_ | _]} -> <<"(the workload)">>;
        {[], []} -> <<"(unnamed)">>
    end.

%% Such as "orders <0.91.0>", for whatever a process can be linked to or monitor.
-spec label(term()) -> binary().
label(Pid) when is_pid(Pid), node(Pid) =:= node() -> iolist_to_binary([name(Pid), $\s, pid_text(Pid)]);
label(Pid) when is_pid(Pid) -> iolist_to_binary([pid_text(Pid), " on ", atom_to_binary(node(Pid))]);
label(Port) when is_port(Port) -> list_to_binary(port_to_list(Port));
label({Name, Node}) when is_atom(Name), Node =:= node() -> atom_to_binary(Name);
label({Name, Node}) when is_atom(Name), is_atom(Node) -> iolist_to_binary([atom_to_binary(Name), " on ", atom_to_binary(Node)]);
label(Name) when is_atom(Name) -> atom_to_binary(Name);
label(_) -> <<"(a resource)">>.

-spec pid_text(pid()) -> binary().
pid_text(Pid) ->
    list_to_binary(pid_to_list(Pid)).

-spec function_text(mfa()) -> binary().
function_text({Module, Function, Arity}) ->
    iolist_to_binary([atom_to_binary(Module), $:, atom_to_binary(Function), $/, integer_to_binary(Arity)]).

-spec frame_text({module(), atom(), arity(), list()}) -> binary().
frame_text({Module, Function, Arity, [{file, File}, {line, Line} | _]}) ->
    iolist_to_binary([function_text({Module, Function, Arity}), " (", unicode:characters_to_binary(File), $:,
                      integer_to_binary(Line), $)]);
frame_text({Module, Function, Arity, _}) ->
    function_text({Module, Function, Arity}).
