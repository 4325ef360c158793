%% The one process that spawnscope starts in a node that is already running.
%%
%% No module is loaded there. The node's erl_eval interprets the functions of this module, and of the others that
%% say so at their top, as if they were one module. In all of them, therefore:
%% - no two functions have the same name;
%% - there are no records, no `fun name/1` and no calls to our other modules;
%% - a macro is a constant on one line, and a form ends at the first line that ends in a full stop.
-module(scope_attach).
-export([attach/1]).

%% A slice takes a few milliseconds.
-define(SLICE_PROCESSES, 500).
%% A scheduler that is woken spins for up to a millisecond before it sleeps again.
-define(WAKES_PER_TICK, 3).
-define(HEAP_WORDS, 75000).

%% The process is linked to the observer, so it ends with the connection, however that is lost.
-spec attach(pid()) -> no_return().
attach(Observer) ->
    %% The probe outranks the node's own work, so that an overloaded node can be looked into.
    process_flag(priority, high),
    %% With less room, a sweep's garbage has the probe collected hundreds of times.
    _ = [process_flag(min_heap_size, ?HEAP_WORDS), process_flag(min_bin_vheap_size, ?HEAP_WORDS * 10)],
    %% The node counts the processes that want this, and turns it off when the last has ended.
    _ = erlang:system_flag(scheduler_wall_time, true),
    %% An observer that does not read loses samples; it never holds up the node.
    Tell = fun(Message) -> erlang:send(Observer, Message, [noconnect, nosuspend]) end,
    _ = Tell(#{node => node_settings()}),
    try
        scope_watch:watch(#{tell => Tell, origin => scope_counters:wall_times(scheduler_wall_time),
                            has_microstates => false, observer => node(Observer), slice => ?SLICE_PROCESSES,
                            wake_every => ceil(erlang:system_info(schedulers) / ?WAKES_PER_TICK)})
    after
        scope_sampler:release_microstates()
    end.

-spec node_settings() -> map().
node_settings() ->
    #{name => node(),
      os_pid => list_to_integer(os:getpid()),
      otp => list_to_binary(erlang:system_info(otp_release)),
      erts => list_to_binary(erlang:system_info(version)),
      flavor => try erlang:system_info(emu_flavor) catch error:badarg -> emu end,
      schedulers => erlang:system_info(schedulers),
      schedulers_online => erlang:system_info(schedulers_online),
      dirty_cpu_schedulers => erlang:system_info(dirty_cpu_schedulers),
      dirty_io_schedulers => erlang:system_info(dirty_io_schedulers),
      process_limit => erlang:system_info(process_limit),
      probe => true}.
