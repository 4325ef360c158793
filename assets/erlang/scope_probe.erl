%% The probe of a node that spawnscope has launched: a process that runs scope_watch.
-module(scope_probe).
-export([start/1, spawn_watch/1, look/0, request/1, active/0]).

%% Slices are short, so that a scan adds little to the peak of memory that is measured.
-define(SLICE_PROCESSES, 100).

-spec start(on | off | msacc) -> ok.
start(off) ->
    ok;
start(Mode) ->
    persistent_term:put(?MODULE, spawn_watch(Mode)).

%% Returns the schedulers' times at the start.
-spec spawn_watch(on | msacc) -> scope_counters:wall_times().
spawn_watch(Mode) ->
    %% Otherwise the first tick would load them, inside the timed window.
    _ = code:ensure_modules_loaded([scope_watch, scope_bulk, scope_pids, scope_scan, scope_sweep, scope_census,
                                    scope_names, scope_listing, scope_resources, scope_restarts, scope_stalls,
                                    binary, sys, unicode
                                    | [trace || list_to_integer(erlang:system_info(otp_release)) >= 28]]),
    %% scheduler_wall_time stays on only while the process that set it lives; this is the node's main process.
    _ = erlang:system_flag(scheduler_wall_time, true),
    Origin = scope_counters:wall_times(scheduler_wall_time),
    _ = Mode =:= msacc andalso erlang:system_flag(microstate_accounting, true),
    Settings = #{tell => fun scope_channel:tell/1, origin => Origin, has_microstates => Mode =:= msacc,
                 observer => none, wake_every => 1, slice => ?SLICE_PROCESSES},
    Probe = spawn_opt(scope_watch, watch, [Settings], [{priority, high}]),
    true = register(?MODULE, Probe),
    scope_channel:tell(#{beam => scope_counters:counters(Settings)}),
    Origin.

%% Takes a sample now, with a scan of the processes if there are few enough.
-spec look() -> ok.
look() ->
    case whereis(?MODULE) of
        undefined ->
            ok;
        Probe ->
            Tag = make_ref(),
            Probe ! {look, self(), Tag},
            receive Tag -> ok end
    end.

%% Passes on what the user has asked of the probe. It does not wait.
-spec request(term()) -> ok.
request(Request) ->
    case whereis(?MODULE) of
        undefined -> ok;
        Probe -> Probe ! Request, ok
    end.

%% The seconds that the schedulers have had work, added up; null with the probe off.
-spec active() -> float() | null.
active() ->
    case persistent_term:get(?MODULE, off) of
        off -> null;
        Origin -> scope_counters:active_since(Origin)
    end.
