%% The node's entry point: takes a job from the channel, runs it in a process
%% of its own, and halts.
-module(scope_node).
-export([main/0, during/2, fail/2]).

-type job() :: #{module := module(), params := map(), cluster := scope_cluster:member() | none,
                 budget := non_neg_integer(), probe := on | off | msacc}.

%% The details of a crash must fit a frame of the channel.
-define(MOST_DETAIL_CHARACTERS, 16000).

-spec main() -> pid().
main() ->
    spawn(fun start/0).

-spec start() -> no_return().
start() ->
    %% This process outranks the workload, so that a busy node still reports and ends.
    process_flag(priority, high),
    _ = io:setopts([{encoding, unicode}]),
    ok = logger:add_primary_filter(?MODULE, {fun watch_limits/2, []}),
    Job = scope_channel:open(),
    run(case scope_trace:is_wanted() of true -> traced(Job); false -> Job end).

%% The probe and the counting of costs would show in the timeline, as work and as wake-ups.
-spec traced(job()) -> job().
traced(#{params := Params, budget := Budget} = Job) ->
    scope_trace:start(),
    Job#{probe := off, params := Params#{counts_cost => false}, budget := scope_trace:budget(Budget, Params)}.

%% The worker's fun never returns, on purpose, which Dialyzer would report.
-dialyzer({no_return, run/1}).
-spec run(job()) -> no_return().
run(#{module := Module, params := Params, cluster := Member, budget := Budget, probe := Probe}) ->
    scope_channel:tell(#{node => settings(Probe)}),
    Part = scope_cluster:join(Member),
    scope_probe:start(Probe),
    scope_trial:configure(Budget),
    Node = self(),
    {Worker, Monitor} = spawn_monitor(fun() -> work(Part, Module, Params, Node) end),
    receive
        done -> stop();
        {'DOWN', Monitor, process, Worker, Reason} -> crashed(exit, Reason, [])
    end.

-spec work(measured | peer, module(), map(), pid()) -> no_return().
work(Part, Module, Params, Node) ->
    try play(Part, Module, Params) of
        _ -> scope_trial:hold()
    catch
        Class:Reason:Stack -> crashed(Class, Reason, Stack)
    end,
    Node ! done,
    %% The worker stays alive, since its exit would kill linked processes and delay the halt.
    receive after infinity -> ok end.

-spec play(measured | peer, module(), map()) -> ok.
play(measured, Module, Params) ->
    _ = Module:run(Params),
    scope_trace:report(),
    scope_cluster:hold_peers();
play(peer, Module, Params) ->
    _ = Module =:= scope_user andalso scope_user:load(Params),
    scope_cluster:serve().

%% Runs Work. A crash meanwhile, also that of a linked process, is blamed on this stage of the trial.
-spec during(init | config, fun(() -> Result)) -> Result.
during(Stage, Work) ->
    persistent_term:put(?MODULE, Stage),
    Result = Work(),
    persistent_term:put(?MODULE, workload),
    Result.

-spec crashed(error | exit | throw, term(), list()) -> no_return().
crashed(_, system_limit, [{erlang, Spawn, _, _} | _])
  when Spawn =:= spawn; Spawn =:= spawn_link; Spawn =:= spawn_opt ->
    too_many_processes();
crashed(Class, Reason, Stack) ->
    {Whole, Cause} = scope_crash:describe(Class, Reason, Stack),
    io:format("~ts~n", [Whole]),
    scope_channel:tell(#{details => scope_json:text("~ts", [string:slice(Whole, 0, ?MOST_DETAIL_CHARACTERS)])}),
    case persistent_term:get(?MODULE, workload) of
        workload -> fail("the workload crashed with ~ts", [Cause]);
        config -> fail("the project's config crashed with ~ts; correct it, or set what it needs in `env`", [Cause]);
        init -> fail("`init` crashed with ~ts, so nothing was timed; correct it, or its `args`", [Cause])
    end.

%% Ends the trial as failed, with one sentence that says why.
-spec fail(io:format(), [term()]) -> no_return().
fail(Format, Args) ->
    scope_channel:tell(#{fail => scope_json:text(Format, Args)}),
    stop().

-spec stop() -> no_return().
stop() ->
    %% Elixir, or the workload, may have replaced the default handler.
    _ = (catch logger_std_h:filesync(default)),
    _ = erlang:module_loaded('Elixir.Logger') andalso (catch scope_user:elixir('Elixir.Logger', flush, [])),
    %% Not init:stop/0, which takes a second.
    halt().

%% A logger filter that fails the trial at the process limit. Otherwise a spawn that fails in an unlinked process would
%% leave its parent waiting for ever.
-spec watch_limits(logger:log_event(), []) -> ignore.
watch_limits(#{msg := {"~s~n", ["Too many processes" ++ _]}}, []) ->
    too_many_processes();
watch_limits(_, []) ->
    ignore.

-spec too_many_processes() -> no_return().
too_many_processes() ->
    Limit = erlang:system_info(process_limit),
    fail("system_limit: the node allows ~b processes; raise that with flags = [\"+P\", \"~b\"]",
         [Limit, 4 * Limit]).

-spec settings(on | off | msacc) -> map().
settings(Probe) ->
    Text = fun(Item) -> scope_json:text("~ts", [erlang:system_info(Item)]) end,
    #{os_pid => list_to_integer(os:getpid()),
      otp => Text(otp_release),
      erts => Text(version),
      flavor => Text(emu_flavor),
      schedulers => erlang:system_info(schedulers),
      schedulers_online => erlang:system_info(schedulers_online),
      dirty_cpu_schedulers => erlang:system_info(dirty_cpu_schedulers),
      dirty_io_schedulers => erlang:system_info(dirty_io_schedulers),
      process_limit => erlang:system_info(process_limit),
      emulator_flags => emulator_flags(),
      probe => Probe =/= off}.

%% system_info/1 does not report flags such as +sbwt, so they are read from the emulator's command line.
-spec emulator_flags() -> [binary()].
emulator_flags() ->
    case file:read_file("/proc/self/cmdline") of
        {ok, Line} ->
            [_Program | Words] = binary:split(Line, <<0>>, [global]),
            [scope_json:text("~s", [Word]) || Word <- lists:takewhile(fun(W) -> W =/= <<"--">> end, Words)];
        {error, _} ->
            []
    end.
