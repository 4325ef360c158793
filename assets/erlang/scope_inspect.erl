%% Describes one process on request. Its state and messages can hold users' data, and are read only if asked for.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_inspect).
-export([inspection/2]).

-define(MOST_RELATIONS, 20).
-define(MOST_MESSAGES, 10).
%% A mailbox can only be copied whole.
-define(LONGEST_MAILBOX, 100000).
-define(LARGEST_PROCESS_BYTES, 33554432).
-define(STATE_CHARACTERS, 4000).
-define(MESSAGE_CHARACTERS, 400).
-define(TERM_DEPTH, 60).
-define(ANSWER_MS, 1000).
-define(BEHAVIOURS, [gen_server, gen_statem, gen_event, gen_fsm, gen_server2]).
%% A process that only calls a server has those modules on its stack too, but none of these functions.
-define(LOOPS, [loop, loop_receive, loop_hibernate, loop_state_callback, handle_msg, fetch_msg, process_next_msg]).

%% Sections of text, each as [Title, Lines].
-spec inspection(string(), boolean()) -> map().
inspection(PidText, WithData) ->
    Sections = try
                   Pid = list_to_pid(PidText),
                   %% Asking for the state puts a message in the mailbox, so that comes last.
                   Relations = relations(Pid),
                   Messages = [[<<"first messages">>, message_lines(Pid)] || WithData],
                   [[<<"state">>, state_lines(Pid)] || WithData] ++ Messages ++ Relations
               catch
                   error:_ -> [[<<"status">>, [<<"It has ended.">>]]]
               end,
    #{pid => list_to_binary(PidText), sections => Sections}.

-spec relations(pid()) -> [list()].
relations(Pid) ->
    [{_, Links}, {_, Monitors}, {_, Watchers}, {_, Collection} | Flags] =
        process_info(Pid, [links, monitors, monitored_by, garbage_collection, status, trap_exit, priority,
                           message_queue_data]),
    Ancestors = case scope_names:dictionary_value(Pid, '$ancestors') of
                    [_ | _] = Recorded -> Recorded;
                    _ -> [Parent || {parent, Parent} <- [catch process_info(Pid, parent)], is_pid(Parent)]
                end,
    Limits = [{max_heap_size, Words} || {max_heap_size, #{size := Words}} <- Collection]
        ++ [lists:keyfind(Key, 1, Collection) || Key <- [min_heap_size, fullsweep_after]],
    [[<<"flags">>, [iolist_to_binary(lists:join(", ", [io_lib:format("~w ~w", [Key, Value]) || {Key, Value} <- Flags ++ Limits]))]],
     [<<"ancestors">>, labels(Ancestors)],
     [<<"links">>, labels(Links)],
     [<<"monitors">>, labels(scope_bulk:column(2, Monitors))],
     [<<"monitored by">>, labels(Watchers)]].

-spec labels(list()) -> [binary()].
labels(Related) ->
    More = length(Related) - ?MOST_RELATIONS,
    [scope_names:label(Other) || Other <- lists:sublist(Related, ?MOST_RELATIONS)]
        ++ [iolist_to_binary(["and ", integer_to_list(More), " more"]) || More > 0].

%% The process itself makes the text, and keeps its state as it is, so that a large state is never copied. The fun
%% that it runs calls no function of ours, since it could not find an interpreted one.
-spec state_lines(pid()) -> [binary()].
state_lines(Pid) ->
    {Asker, Tag} = {self(), make_ref()},
    Show = fun(State) ->
               Text = io_lib:format("~tP", [State, ?TERM_DEPTH], [{chars_limit, ?STATE_CHARACTERS}]),
               Asker ! {Tag, unicode:characters_to_binary(Text)},
               %% sys would send back whatever is returned. After an exception, it leaves the state alone.
               throw(shown)
           end,
    case is_behaviour(Pid) of
        true ->
            _ = (catch sys:replace_state(Pid, Show, ?ANSWER_MS)),
            receive
                {Tag, Text} -> binary:split(Text, <<"\n">>, [global])
            after 0 ->
                [<<"It did not answer within a second: it is busy, or has many messages to get through first.">>]
            end;
        false ->
            [<<"It is no gen_server or the like, so it has no state to ask for.">>]
    end.

%% Any other process would take the request for one of its own messages.
-spec is_behaviour(pid()) -> boolean().
is_behaviour(Pid) ->
    {_, Stack} = process_info(Pid, current_stacktrace),
    case {process_info(Pid, current_function), scope_names:dictionary_value(Pid, '$initial_call')} of
        {{_, {erlang, hibernate, _}}, {Module, Function, 1}} -> Function =:= init orelse Module =:= supervisor;
        _ -> [Module || {Module, Function, _, _} <- Stack, lists:member(Module, ?BEHAVIOURS), lists:member(Function, ?LOOPS)] =/= []
    end.

-spec message_lines(pid()) -> [binary()].
message_lines(Pid) ->
    {_, Length} = process_info(Pid, message_queue_len),
    case Length =:= 0 orelse Length =< ?LONGEST_MAILBOX andalso element(2, process_info(Pid, memory)) =< ?LARGEST_PROCESS_BYTES of
        true ->
            {_, Messages} = process_info(Pid, messages),
            [unicode:characters_to_binary(io_lib:format("~0tP", [Message, ?TERM_DEPTH], [{chars_limit, ?MESSAGE_CHARACTERS}]))
             || Message <- lists:sublist(Messages, ?MOST_MESSAGES)];
        false ->
            [<<"The mailbox can only be copied whole, and is too large for that to be safe.">>]
    end.
