%% Loads the user's code, and times the call of their function.
-module(scope_user).
-export([load/1, run/1, elixir/3]).

%% The module is undefined where the file's own is meant.
-type named() :: {module(), atom()}.
%% The folders are what scope_compile made of the user's file and of their project.
-type params() :: #{language := erlang | elixir | elixir_script, folder := string() | none, project := string() | none,
                    call := named(), init := named() | none, args := [term()], clients := pos_integer() | none,
                    wait := boolean(), counts_cost := boolean(), reserved := [binary()]}.
-type span(Result) :: fun((fun(() -> scope_trial:measured(Result))) -> Result).

%% Loads the code, and starts a project's applications. Returns the user's modules, those of their file first.
-spec load(params()) -> [module()].
load(#{language := Language, folder := Folder, project := Built}) ->
    Project = scope_project:configure(Built),
    _ = Language =:= erlang orelse start_elixir(),
    Own = [load_file(filename:join(Folder, File)) || Folder =/= none, File <- filelib:wildcard("*.beam", Folder)],
    Users = Own ++ scope_project:start(Project),
    Started = [Application || {Application, _, _} <- application:loaded_applications()],
    preload(Users ++ scope_project:modules(Started -- [kernel, stdlib, compiler, elixir, logger]), []),
    Users.

%% Loads these modules and those that they call, so that loading is not timed. Calls are not followed further within
%% OTP and Elixir, since they lead to nearly all of both.
-spec preload([module()], [module()]) -> ok.
preload([], _) ->
    ok;
preload(Modules, Earlier) ->
    _ = code:ensure_modules_loaded(Modules),
    System = [code:lib_dir() | [filename:dirname(Elixir) || [_ | _] = Elixir <- [code:lib_dir(elixir)]]],
    Called = [Callee || Module <- Modules, {file, [_ | _] = File} <- [code:is_loaded(Module)],
                        not lists:any(fun(Folder) -> lists:prefix(Folder ++ "/", File) end, System),
                        {ok, {_, [{imports, Imports}]}} <- [beam_lib:chunks(File, [imports])],
                        {Callee, _, _} <- Imports],
    Seen = Modules ++ Earlier,
    preload(lists:usort(Called) -- Seen, Seen).

-spec run(params()) -> ok.
run(#{language := Language, call := Named, init := Init, args := Given, clients := Count, wait := Wait,
      counts_cost := CountsCost, reserved := Reserved} = Params) ->
    Loaded = load(Params),
    Passed = pass(Language, Given),
    Function = case Init of
                   none -> find(Named, length(Passed), Loaded, "check `call` and `args`");
                   _ -> find(Named, 1, Loaded, "with `init`, the call takes its result as the only argument")
               end,
    Call = bind(Function, initialise(Init, Passed, Loaded)),
    Clients = if Count =:= none -> none; true -> scope_clients:start(Count, Call) end,
    Span = span(CountsCost),
    %% Tracking starts here, since the processes so far are meant to outlive the call.
    Tree = scope_tree:track(Loaded),
    Awaited = if Wait -> Tree; true -> none end,
    Means = case Clients of
                none -> call_alone(awaiting(Call, Awaited), Span);
                _ -> call_together(Clients, awaiting(Call, Awaited), awaiting(fun() -> ok end, Awaited), Span)
            end,
    scope_tree:warn_of_survivors(Tree),
    scope_returned:report(Means, Reserved).

%% Returns the arguments for the call.
-spec initialise(named() | none, [term()], [module()]) -> [term()].
initialise(none, Args, _) ->
    Args;
initialise(Init, Args, Loaded) ->
    State = scope_node:during(init, bind(find(Init, length(Args), Loaded, "check `init` and `args`"), Args)),
    %% Otherwise the call would pay for collecting init's garbage, and for moving its result to the old heap.
    true = garbage_collect(),
    _ = [garbage_collect(self(), [{type, minor}]) || _ <- [1, 2]],
    [State].

%% The usual arities have their own clauses, since apply/2 would add its own time to a short call.
-spec bind(function(), [term()]) -> fun(() -> term()).
bind(Function, []) -> Function;
bind(Function, [Only]) -> fun() -> Function(Only) end;
bind(Function, Args) -> fun() -> apply(Function, Args) end.

-spec awaiting(fun(() -> Result), scope_tree:tree() | none) -> fun(() -> Result).
awaiting(Call, none) ->
    Call;
awaiting(Call, Tree) ->
    fun() ->
        Returned = Call(),
        scope_tree:await(Tree),
        Returned
    end.

-spec span(boolean()) -> span(term()).
span(true) ->
    Reader = scope_cost:start(),
    fun(Measure) -> scope_cost:span(Reader, Measure) end;
span(false) ->
    fun(Measure) -> element(1, scope_trial:span(null, Measure)) end.

-spec call_alone(fun(() -> term()), span(term())) -> scope_returned:means().
call_alone(Call, Span) ->
    case scope_trial:budget() of
        0 ->
            Returned = Span(fun() -> scope_trial:measure(Call, none, 0) end),
            scope_returned:add(Returned, scope_returned:new(Returned));
        Budget ->
            %% The first call loads code and fills caches. Timed with the others, it would make
            %% the time per call depend on the length of the budget.
            Empty = scope_returned:new(Call()),
            Step = fun(Means) ->
                       case Call() of
                           Map when is_map(Map) -> scope_returned:add(Map, Means);
                           _ -> Means
                       end
                   end,
            Span(fun() -> scope_trial:measure(Step, Empty, Budget) end)
    end.

%% A call's processes cannot be told from another client's, so they are awaited once, after all calls.
-spec call_together(scope_clients:clients(), fun(() -> term()), fun(() -> ok), span(term())) -> scope_returned:means().
call_together(Clients, FirstCall, Await, Span) ->
    Empty = scope_returned:new(FirstCall()),
    Measure = fun() ->
                  Start = erlang:monotonic_time(nanosecond),
                  #{calls := Calls} = Totals = scope_clients:run(Clients, Empty),
                  Await(),
                  Seconds = (erlang:monotonic_time(nanosecond) - Start) / 1.0e9,
                  {{Totals, Seconds}, Calls, Seconds}
              end,
    {#{means := Means} = All, Elapsed} = Span(Measure),
    scope_clients:report(Clients, All, Elapsed),
    Means.

%% Calls into Elixir through apply/3, since Dialyzer does not know Elixir's modules.
-spec elixir(module(), atom(), [term()]) -> term().
elixir(Module, Function, Args) ->
    apply(Module, Function, Args).

-spec start_elixir() -> ok.
start_elixir() ->
    {ok, _} = application:ensure_all_started(logger),
    %% Common Elixir modules are loaded now, so that loading them is not timed.
    _ = code:ensure_modules_loaded(['Elixir.Enum', 'Elixir.Kernel', 'Elixir.IO', 'Elixir.Map', 'Elixir.Process',
                                    'Elixir.Range', 'Elixir.String', 'Elixir.Task']),
    ok.

%% Returns the function's arguments: a script takes its own from System.argv/0.
-spec pass(erlang | elixir | elixir_script, [term()]) -> [term()].
pass(elixir_script, Args) ->
    _ = elixir('Elixir.System', argv, [[elixir('Elixir.String.Chars', to_string, [Arg]) || Arg <- Args]]),
    [];
pass(_, Args) ->
    Args.

-spec load_file(file:filename()) -> module().
load_file(File) ->
    case code:load_abs(filename:rootname(File)) of
        {module, Module} -> Module;
        {error, Why} -> scope_node:fail("~ts cannot be loaded (~p); give the module a name that OTP does not use",
                                        [filename:basename(File, ".beam"), Why])
    end.

%% Fails the trial, with this cure, unless the function is exported.
-spec find(named(), arity(), [module()], string()) -> function().
find({undefined, Function}, Arity, [Own | _], Cure) when Own =/= undefined ->
    find({Own, Function}, Arity, [], Cure);
find({Module, Function}, Arity, _, Cure) ->
    Name = string:replace(atom_to_list(Module), "Elixir.", ""),
    Exports = case code:ensure_loaded(Module) of
                  {module, _} -> Module:module_info(exports);
                  {error, _} -> scope_node:fail("there is no module ~ts; check its name, and `paths`", [Name])
              end,
    Own = [io_lib:format("~ts/~b", [F, A]) || {F, A} <- Exports, F =/= module_info, F =/= '__info__'],
    case lists:member({Function, Arity}, Exports) of
        true -> fun Module:Function/Arity;
        false -> scope_node:fail("~ts exports no ~ts/~b, only [~ts]; ~ts",
                                 [Name, Function, Arity, lists:join(", ", Own), Cure])
    end.
