%% Compiles the user's file or project into a folder, in a node of its own. On failure it
%% prints the compiler's report, and sends the sentence that sums that up on the channel.
-module(scope_compile).
-export([main/0]).

%% The exit status by which `check` tells a mistake in the file from trouble with the tools.
-define(SOURCE_IS_WRONG, 65).

-type compiled() :: {ok, [{module(), binary()}]} | {project, scope_project:project()}
                  | {error | unusable, unicode:chardata()}.

-spec main() -> no_return().
main() ->
    _ = io:setopts([{encoding, unicode}]),
    [Language, Source, Folder | Projects] = init:get_plain_arguments(),
    lists:foreach(fun scope_project:add_paths/1, Projects),
    case compile(Language, Source) of
        {ok, Modules} ->
            _ = [ok = file:write_file(filename:join(Folder, atom_to_list(Module) ++ ".beam"), Code)
                 || {Module, Code} <- Modules],
            %% A script may define more implementations as it runs, and a project has its own setting.
            _ = Projects =:= [] andalso lists:member(Language, ["elixir", "elixir_expression"])
                andalso consolidate(Folder, Modules),
            halt();
        {project, Project} ->
            scope_project:save(Project, Folder),
            halt();
        {Kind, Sentence} ->
            Channel = open_port({fd, 3, 3}, [out, {packet, 4}]),
            true = port_command(Channel, scope_json:encode(#{fail => scope_json:text("~ts", [Sentence])})),
            halt(case Kind of error -> ?SOURCE_IS_WRONG; unusable -> 1 end)
    end.

-spec compile(string(), file:filename()) -> compiled().
compile("rebar3", Program) ->
    scope_rebar3:build(Program);
compile("mix", _) ->
    in_elixir("scope_mix.exs", []);
compile("erlang", File) ->
    Includes = [{i, filename:join(filename:dirname(File), Folder)} || Folder <- ["include", "../include"]],
    case compile:file(File, [binary, report_errors, return_errors | Includes]) of
        {ok, Module, Code} ->
            {ok, [{Module, Code}]};
        {error, [{Where, [{Location, Reporter, Error} | _]} | _], _} ->
            {error, [filename:basename(Where), line(Location), ": ", Reporter:format_error(Error)]};
        _ ->
            {error, "the compiler gave no module; see its output"}
    end;
compile("erlang_expression", Folder) ->
    scope_expression:compile(Folder);
compile("elixir_expression", Folder) ->
    in_elixir("scope_expression.exs", [unicode:characters_to_binary(Folder)]);
compile(Language, File) ->
    in_elixir("scope_compile.exs", [unicode:characters_to_binary(File), Language =:= "elixir_script"]).

%% Consolidates Elixir's protocols into the folder, as Mix does. Otherwise each dispatch builds an atom, which takes
%% time and memory that the code will not take in production.
-spec consolidate(file:filename(), [{module(), binary()}]) -> ok.
consolidate(Folder, Modules) ->
    %% Elixir reads a protocol from its file, which it looks for only if the module is not loaded.
    _ = [code:delete(Module) || {Module, _} <- Modules],
    true = code:add_patha(Folder),
    Paths = code:get_path(),
    Call = fun(Function, Args) -> scope_user:elixir('Elixir.Protocol', Function, Args) end,
    _ = [ok = file:write_file(filename:join(Folder, atom_to_list(Protocol) ++ ".beam"), Code)
         || Protocol <- Call(extract_protocols, [Paths]),
            {ok, Code} <- [Call(consolidate, [Protocol, Call(extract_impls, [Protocol, Paths])])]],
    ok.

%% Calls the function that one of our Elixir scripts evaluates to.
-spec in_elixir(file:filename(), [term()]) -> compiled().
in_elixir(Script, Args) ->
    Path = filename:join(filename:dirname(code:which(?MODULE)), Script),
    try
        {ok, _} = application:ensure_all_started(elixir),
        {Compile, _} = scope_user:elixir('Elixir.Code', eval_file, [unicode:characters_to_binary(Path)]),
        apply(Compile, Args)
    catch
        _:_ ->
            {unusable, ["this Elixir does not run on OTP ", erlang:system_info(otp_release),
                        "; use the erl that it was built for, or an Elixir built for this one"]}
    end.

-spec line(term()) -> unicode:chardata().
line({Line, _Column}) -> line(Line);
line(Line) when is_integer(Line) -> [$:, integer_to_list(Line)];
line(_) -> "".
