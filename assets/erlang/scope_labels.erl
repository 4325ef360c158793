%% What a timeline calls its processes, functions and messages.
-module(scope_labels).
-export([tag/1, task/1, initial_call/1, process/2, program/1, function/1, id/1]).
-export_type([process/0]).

%% Unmatched are the messages that lay in its mailbox from before the timeline until after it.
-type process() :: #{call := mfa() | none, name := atom() | [], unmatched := non_neg_integer()}.

%% A process in one of these modules only waits or starts for its own code, which is the better name.
-define(GO_BETWEENS, [erlang, erts_internal, timer, proc_lib, gen, gen_server, gen_statem, erpc, 'Elixir.Process',
                      'Elixir.Task', 'Elixir.Task.Supervised', scope_node, scope_user, scope_trial, scope_trace,
                      scope_channel, scope_tree]).

%% The atom that a message is or begins with, or '' without one. A request is known by what it asks.
-spec tag(term()) -> atom().
tag(Atom) when is_atom(Atom) -> Atom;
tag({'$gen_call', _, Request}) -> tag(Request);
tag({'$gen_cast', Request}) -> tag(Request);
tag({[alias | _], _}) -> reply;
tag({Reference, _}) when is_reference(Reference) -> reply;
tag(#{'__struct__' := Module}) when is_atom(Module) -> Module;
tag(Tuple) when is_atom(element(1, Tuple)) -> element(1, Tuple);
tag(_) -> ''.

%% An Elixir task is sent its function once it has started. Returns that, if the message could be such a one.
-spec task(term()) -> [mfa()].
task(Message) when is_pid(element(1, Message)), is_reference(element(2, Message)) ->
    case element(tuple_size(Message), Message) of
        {Module, Function, Args} = Call when is_atom(Module), is_atom(Function), length(Args) >= 0 -> [initial_call(Call)];
        _ -> []
    end;
task(_) ->
    [].

%% The function behind a fun, a behaviour, a task or a remote spawn.
-spec initial_call({module(), atom(), [term()]}) -> mfa().
initial_call({erlang, apply, [Fun | _]}) when is_function(Fun) ->
    list_to_tuple([element(2, erlang:fun_info(Fun, Item)) || Item <- [module, name, arity]]);
initial_call({proc_lib, init_p, [_, _, Fun]}) ->
    initial_call({erlang, apply, [Fun, []]});
initial_call({proc_lib, init_p, [_, _, Module, Function, Args]}) ->
    initial_call({Module, Function, Args});
initial_call({erts_internal, dist_spawn_init, [{_, _, _} = Call]}) ->
    Call;
initial_call({gen, init_it, Args}) ->
    case lists:reverse(Args) of
        [_, {_, Module, _}, supervisor | _] when is_atom(Module) -> {Module, init, 1};
        [_, _, Module | _] -> {Module, init, 1}
    end;
initial_call({'Elixir.Task.Supervised', _, Args} = Call) ->
    case lists:reverse(Args) of
        [{M, F, A} | _] when is_atom(M), is_atom(F), length(A) >= 0 -> initial_call({M, F, A});
        _ -> setelement(3, Call, length(Args))
    end;
initial_call({Module, Function, Args}) ->
    {Module, Function, length(Args)}.

%% A living process, which may be older than the trace. Earlier is the length of its mailbox as the trace began.
-spec process(pid(), non_neg_integer()) -> process().
process(Pid, Earlier) ->
    case process_info(Pid, [initial_call, current_stacktrace, registered_name, message_queue_len]) of
        [{_, Initial}, {_, Stack}, {_, Name}, {_, Length}] ->
            Call = case {Initial, lists:reverse(Stack)} of
                       {{proc_lib, _, _}, _} -> proc_lib:translate_initial_call(Pid);
                       {{erlang, apply, _}, [{Module, Function, Arity, _} | _]} -> {Module, Function, Arity};
                       _ -> Initial
                   end,
            #{call => Call, name => Name, unmatched => if Length >= Earlier -> Earlier; true -> 0 end};
        undefined ->
            #{call => none, name => [], unmatched => 0}
    end.

%% Two funs in one function are told apart by their numbers.
-spec program(scope_tracer:place()) -> binary().
program({_, Function, _} = Call) ->
    case re:run(atom_to_binary(Function), "^-.+(-fun-[0-9]+)-$", [unicode, {capture, [1], binary}]) of
        {match, [Number]} -> <<(text(Call))/binary, Number/binary>>;
        nomatch -> text(Call)
    end;
program(_) ->
    <<"(unnamed)">>.

-spec function(scope_tracer:place()) -> binary() | none.
function({Module, _, _} = Place) ->
    case lists:member(Module, ?GO_BETWEENS) of
        true -> none;
        false -> text(Place)
    end;
function(_) ->
    none.

%% A built-in workload is one module, whose name would only take room.
-spec text(mfa()) -> binary().
text(Function) ->
    case scope_tree:describe(Function) of
        <<"scope_", Builtin/binary>> -> lists:last(binary:split(Builtin, <<":">>));
        Text -> Text
    end.

%% Such as <0.91.0>, or <peer1.91.0> on a peer.
-spec id(pid()) -> binary().
id(Pid) when node(Pid) =:= node() ->
    list_to_binary(pid_to_list(Pid));
id(Pid) ->
    [Node | _] = string:split(atom_to_list(node(Pid)), "@"),
    iolist_to_binary([$<, Node, string:find(pid_to_list(Pid), ".")]).
