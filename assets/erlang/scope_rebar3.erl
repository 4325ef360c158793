%% Compiles the rebar3 project in the current folder, and describes it.
-module(scope_rebar3).
-export([build/1, read_config/1]).

%% A compiler's error as rebar3 prints it: in one line, or in the frame of later releases.
-define(ERROR_PATTERNS, ["^(\\S+\\.\\w+):(\\d+)(?::\\d+)?: (?!Warning)(.+)$",
                         "\\x{250C}\\x{2500} (\\S+):\\n.*\\n\\s*(\\d+) .*\\n.*\\x{2570}\\x{2500}+ (?!Warning)(.+)$"]).

-spec build(file:filename()) -> {project, scope_project:project()} | {error, unicode:chardata()}.
build(Rebar3) ->
    %% rebar3 must run on this OTP, since this OTP is to load what it compiles.
    true = os:putenv("PATH", filename:join(code:root_dir(), "bin") ++ ":" ++ os:getenv("PATH", "")),
    try
        io:put_chars(run(Rebar3, ["compile"])),
        Paths = [Path || [$/ | _] = Path <- string:lexemes(run(Rebar3, ["path", "--ebin", "-s", "\n"]), "\n")],
        Layers = settings(),
        Project = #{paths => Paths, config => [], runtime => none, applications => applications(lists:append(Layers))},
        case config_files(Layers) of
            [] -> {project, Project};
            [File | _] ->
                case filename:extension(File) of
                    ".src" -> {project, Project#{runtime := {template, filename:absname(File)}}};
                    _ -> {project, Project#{config := read_config(File)}}
                end
        end
    catch
        throw:{failed, Sentence} -> {error, Sentence}
    end.

-spec run(file:filename(), [string()]) -> string().
run(Rebar3, Args) ->
    Port = open_port({spawn_executable, Rebar3},
                     [{args, Args}, {env, [{"REBAR_COLOR", "none"}]}, in, binary, exit_status, stderr_to_stdout]),
    case collect(Port, <<>>) of
        {0, Output} ->
            Output;
        {_, Output} ->
            io:put_chars(Output),
            case string:find(Output, "please re-compile this module") of
                nomatch -> throw({failed, first_error(Output, ?ERROR_PATTERNS)});
                _ -> throw({failed, ["this rebar3 does not run on OTP ", erlang:system_info(otp_release),
                                     "; use the erl that it was built for, or a rebar3 built for this one"]})
            end
    end.

-spec collect(port(), binary()) -> {integer(), string()}.
collect(Port, Bytes) ->
    receive
        {Port, {data, More}} ->
            collect(Port, <<Bytes/binary, More/binary>>);
        {Port, {exit_status, Status}} ->
            Plain = re:replace(Bytes, "\\e\\[[0-9;]*m", "", [global, {return, binary}]),
            case unicode:characters_to_list(Plain) of
                Text when is_list(Text) -> {Status, Text};
                _ -> {Status, binary_to_list(Plain)}
            end
    end.

-spec first_error(string(), [string()]) -> unicode:chardata().
first_error(Output, [Pattern | Others]) ->
    case re:run(Output, Pattern, [unicode, multiline, {capture, all_but_first, list}]) of
        {match, [File, Line, Cause]} -> [filename:basename(File), $:, Line, ": ", Cause];
        nomatch -> first_error(Output, Others)
    end;
first_error(Output, []) ->
    Notes = [Note || "===> " ++ Note <- string:lexemes(Output, "\n")],
    [lists:last(["rebar3 failed" | Notes]), "; see what `rebar3 compile` says"].

%% The settings of the profile in use, and then the project's own.
-spec settings() -> [[term()]].
settings() ->
    Written = consult("rebar.config"),
    Script = filename:absname("rebar.config.script"),
    Settings = case file:script(Script, orddict:from_list([{'CONFIG', Written}, {'SCRIPT', Script}])) of
                   {ok, Changed} when is_list(Changed) -> Changed;
                   {error, enoent} -> Written;
                   %% A script may call rebar3's own modules, which are not here.
                   _ -> io:format("rebar.config.script runs only in rebar3, so it does not choose the config~n"), Written
               end,
    option(profiles, list_to_atom(os:getenv("REBAR_PROFILE", "default")), Settings) ++ [Settings].

%% The files that `rebar3 shell` or a release would load, the one that counts first.
-spec config_files([[term()]]) -> [file:filename()].
config_files(Layers) ->
    Keys = [{shell, config}, {relx, sys_config_src}, {relx, sys_config}],
    [File || Settings <- Layers, {Section, Key} <- Keys, [_ | _] = File <- option(Section, Key, Settings)]
        ++ lists:filter(fun filelib:is_regular/1, ["config/sys.config", "config/sys.config.src"]).

%% A string in a config file names a further one.
-spec read_config(file:filename()) -> scope_project:config().
read_config(File) ->
    Expand = fun({_, _} = Application) -> [Application];
                (Included) -> read_config(filename:rootname(Included, ".config") ++ ".config")
             end,
    case consult(File) of
        [Entries] when is_list(Entries) -> lists:flatmap(Expand, Entries);
        _ -> throw({failed, [File, " is not one list of applications' settings; correct it"]})
    end.

-spec applications([term()]) -> [atom()].
applications(Settings) ->
    Files = [File || Folder <- ["", "{apps,lib}/*/"], Name <- ["src/*.app.src", "ebin/*.app"],
                     File <- filelib:wildcard(Folder ++ Name)],
    Own = lists:usort([list_to_atom(hd(string:split(filename:basename(File), ".app"))) || File <- Files]),
    [Name || Names <- option(shell, apps, Settings), Name <- Names, is_atom(Name)] ++ Own.

-spec option(atom(), atom(), [term()]) -> [term()].
option(Section, Key, Settings) ->
    [Value || {Name, Options} <- Settings, Name =:= Section, {Option, Value} <- Options, Option =:= Key].

%% In a .src file, ${NAME} and ${NAME:-default} stand for environment variables.
-spec consult(file:filename()) -> [term()].
consult(File) ->
    Read = case {filename:extension(File), file:read_file(File)} of
               {".src", {ok, Template}} -> parse(fill(Template));
               _ -> file:consult(File)
           end,
    case Read of
        {ok, Terms} -> Terms;
        {error, Why} -> throw({failed, [File, ": ", file:format_error(Why),
                                        "; correct it, or set the variables that it needs in `env`"]})
    end.

-spec fill(binary()) -> string().
fill(Template) ->
    Value = fun([Text]) -> Text;
               ([Text, Name, Default]) ->
                    [Text, case os:getenv(Name, "") of "" -> Default; Set -> Set end]
            end,
    Parts = re:split(Template, "\\$\\{(\\w+)(?::-)?([^}]*)\\}", [unicode, group, {return, list}]),
    lists:flatten(lists:map(Value, Parts)).

-spec parse(string()) -> {ok, [term()]} | {error, term()}.
parse(Text) ->
    Parsed = case erl_scan:string(Text) of
                 {ok, Tokens, _} -> erl_parse:parse_term(Tokens);
                 {error, Unscanned, _} -> {error, Unscanned}
             end,
    case Parsed of
        {ok, Term} -> {ok, [Term]};
        Error -> Error
    end.
