%% Calls the user's own function, and accounts for the processes it leaves.
-module(scope_user).
-export([run/1, elixir/3]).

-spec run(#{language := erlang | elixir | elixir_script, folder := string(), module := module(),
            function := atom(), args := [term()], wait := boolean()}) -> ok.
run(#{language := Language, folder := Folder, module := Named, function := Function, args := Given, wait := Wait}) ->
    Args = start(Language, Given),
    Loaded = [load(filename:join(Folder, File)) || File <- filelib:wildcard("*.beam", Folder)],
    Module = if Named =:= undefined -> hd(Loaded); true -> Named end,
    check_exported(Module, Function, length(Args)),
    Before = maps:from_keys(processes(), true),
    Call = fun() -> apply(Module, Function, Args) end,
    Work = if Wait -> fun() -> Result = Call(), await_spawned(Before), Result end; true -> Call end,
    {Returned, _} = scope_trial:repeated(null, Work),
    warn_of(length(spawned(Before))),
    scope_trial:report(metrics(Returned)).

%% A call that Dialyzer need not know the target of.
-spec elixir(module(), atom(), [term()]) -> term().
elixir(Module, Function, Args) ->
    apply(Module, Function, Args).

%% Returns the arguments for the call: a script takes its own from System.argv/0.
-spec start(erlang | elixir | elixir_script, [term()]) -> [term()].
start(erlang, Args) ->
    Args;
start(elixir, Args) ->
    {ok, _} = application:ensure_all_started(logger),
    %% Loaded now, so that their first use is not timed.
    _ = code:ensure_modules_loaded(['Elixir.Enum', 'Elixir.Kernel', 'Elixir.IO', 'Elixir.Map', 'Elixir.Process',
                                    'Elixir.Range', 'Elixir.String', 'Elixir.Task']),
    Args;
start(elixir_script, Args) ->
    _ = start(elixir, Args),
    _ = elixir('Elixir.System', argv, [[elixir('Elixir.String.Chars', to_string, [Arg]) || Arg <- Args]]),
    [].

-spec load(file:filename()) -> module().
load(File) ->
    case code:load_abs(filename:rootname(File)) of
        {module, Module} -> Module;
        {error, Why} -> scope_node:fail("~ts cannot be loaded (~p); give the module a name that OTP does not use",
                                        [filename:basename(File, ".beam"), Why])
    end.

-spec check_exported(module(), atom(), arity()) -> ok.
check_exported(Module, Function, Arity) ->
    Name = string:replace(atom_to_list(Module), "Elixir.", ""),
    Exports = case code:ensure_loaded(Module) of
                  {module, _} -> Module:module_info(exports);
                  {error, _} -> scope_node:fail("there is no module ~ts; check `call` and `paths`", [Name])
              end,
    Own = [io_lib:format("~ts/~b", [F, A]) || {F, A} <- Exports, F =/= module_info, F =/= '__info__'],
    case lists:member({Function, Arity}, Exports) of
        true -> ok;
        false -> scope_node:fail("~ts exports no ~ts/~b, only [~ts]; check `call` and `args`",
                                 [Name, Function, Arity, lists:join(", ", Own)])
    end.

%% Processes of applications that the call started have another group leader, and do not count.
-spec spawned(#{pid() => true}) -> [pid()].
spawned(Before) ->
    Ours = {group_leader, group_leader()},
    [Pid || Pid <- processes(), not is_map_key(Pid, Before), process_info(Pid, group_leader) =:= Ours].

-spec await_spawned(#{pid() => true}) -> ok.
await_spawned(Before) ->
    case spawned(Before) of
        [] ->
            ok;
        Pids ->
            lists:foreach(fun await/1, Pids),
            await_spawned(Before)
    end.

-spec await(pid()) -> ok.
await(Pid) ->
    Monitor = monitor(process, Pid),
    receive {'DOWN', Monitor, process, _, _} -> ok end.

-spec warn_of(non_neg_integer()) -> ok.
warn_of(0) ->
    ok;
warn_of(Left) ->
    Noun = if Left =:= 1 -> "process was"; true -> "processes were" end,
    Text = "~b Erlang ~s still running when the call returned, and cut off; wait = \"tree\" waits for them",
    scope_channel:tell(#{warning => scope_json:text(Text, [Left, Noun])}).

-spec metrics(term()) -> #{binary() => number()}.
metrics(Map) when is_map(Map) ->
    maps:from_list([{Name, Value} || {Key, Value} <- maps:to_list(Map), is_number(Value), abs(Value) < 1.0e300,
                                     Name <- name(Key)]);
metrics(_) ->
    #{}.

-spec name(term()) -> [binary()].
name(Key) ->
    try [scope_json:text("~ts", [Key])] catch error:badarg -> [] end.
