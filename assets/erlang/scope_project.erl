%% A Mix or rebar3 project that has been compiled: its code, its config and its applications.
-module(scope_project).
-export([save/2, add_paths/1, configure/1, start/1, modules/1]).
-export_type([project/0, config/0]).

-define(DESCRIPTION, "project.term").

-type config() :: [{atom(), [{atom(), term()}]}].
%% The config that each trial reads: Elixir's config/runtime.exs with the options for that, or a sys.config.src.
-type runtime() :: {binary(), list()} | {template, file:filename()} | none.
-type project() :: #{paths := [file:filename()], config := config(), runtime := runtime(), applications := [atom()]}.

%% The compiled code is copied, since a build for another point, or the user's own, may replace it during the run.
-spec save(project(), file:filename()) -> ok.
save(#{paths := Paths} = Project, Folder) ->
    Copies = [copy_code(Path, filename:join(Folder, integer_to_list(Number)))
              || {Number, Path} <- lists:zip(lists:seq(1, length(Paths)), Paths), filelib:is_dir(Path)],
    ok = file:write_file(filename:join(Folder, ?DESCRIPTION), term_to_binary(Project#{paths := Copies})).

%% The copy keeps the name of its application's folder and links to the rest of it, for code:priv_dir/1 to find.
-spec copy_code(file:filename(), file:filename()) -> file:filename().
copy_code(Path, Folder) ->
    {Application, Code} = {filename:dirname(Path), filename:basename(Path)},
    Parent = filename:join(Folder, filename:basename(Application)),
    Copy = filename:join(Parent, Code),
    ok = filelib:ensure_dir(filename:join(Copy, "any")),
    _ = [{ok, _} = file:copy(filename:join(Path, File), filename:join(Copy, File))
         || File <- filelib:wildcard("*", Path), filelib:is_regular(filename:join(Path, File))],
    _ = [ok = file:make_symlink(filename:join(Application, Name), filename:join(Parent, Name))
         || Name <- filelib:wildcard("*", Application), Name =/= Code],
    Copy.

%% The paths go first, so that consolidated protocols replace Elixir's own.
-spec add_paths(file:filename()) -> project().
add_paths(Folder) ->
    {ok, Bytes} = file:read_file(filename:join(Folder, ?DESCRIPTION)),
    #{paths := Paths} = Project = binary_to_term(Bytes),
    ok = code:add_pathsa(lists:reverse(Paths)),
    Project.

%% Loads the config. That must precede the start of any application, Elixir's logger among them.
-spec configure(file:filename() | none) -> project() | none.
configure(none) ->
    none;
configure(Folder) ->
    #{config := Config, runtime := Runtime} = Project = add_paths(Folder),
    set(Config),
    set(scope_node:during(config, fun() -> with_runtime(Config, Runtime) end)),
    Project.

%% Starts the applications. Returns their modules.
-spec start(project() | none) -> [module()].
start(none) ->
    [];
start(#{applications := Applications}) ->
    lists:foreach(fun start_application/1, Applications),
    modules(Applications).

-spec modules([atom()]) -> [module()].
modules(Applications) ->
    [Module || Application <- Applications, {ok, All} <- [application:get_key(Application, modules)], Module <- All].

-spec set(config()) -> ok.
set(Config) ->
    _ = [application:set_env(Application, Key, Value, [{persistent, true}])
         || {Application, Keys} <- Config, {Key, Value} <- Keys],
    %% The kernel has long started, so its level of logging is applied by hand.
    _ = [logger:set_primary_config(level, Level) || {kernel, Keys} <- Config, {logger_level, Level} <- Keys],
    ok.

-spec with_runtime(config(), runtime()) -> config().
with_runtime(_, none) ->
    [];
with_runtime(_, {template, File}) ->
    try scope_rebar3:read_config(File) catch throw:{failed, Sentence} -> scope_node:fail("~ts", [Sentence]) end;
with_runtime(Config, {File, Options}) ->
    {ok, _} = application:ensure_all_started(elixir),
    Runtime = scope_user:elixir('Elixir.Config.Reader', 'read!', [File, Options]),
    scope_user:elixir('Elixir.Config.Reader', merge, [Config, Runtime]).

-spec start_application(atom()) -> ok.
start_application(Application) ->
    case application:ensure_all_started(Application) of
        {ok, _} ->
            ok;
        {error, {Failed, Reason}} ->
            scope_node:fail("the application ~ts did not start (~ts); correct it or its config, "
                            "or add what it needs as a `service`", [Failed, cause(Reason)])
    end.

-spec cause(term()) -> unicode:chardata().
cause({bad_return, {_Start, {'EXIT', Reason}}}) -> cause(Reason);
cause({Reason, {_Module, start, [_Type, _Args]}}) -> cause(Reason);
cause({shutdown, {failed_to_start_child, Child, Reason}}) -> [io_lib:format("~0tp: ", [Child]), cause(Reason)];
cause({Reason, [{_, _, _, _} | _] = Stack}) -> element(2, scope_crash:describe(error, Reason, Stack));
cause(Reason) -> io_lib:format("~0tP", [Reason, 12]).
