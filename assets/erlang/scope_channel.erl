%% The private channel to spawnscope, on descriptor 3, which the workload's
%% own output cannot corrupt. The node halts when it closes.
-module(scope_channel).
-export([open/0, tell/1, ask/1]).

%% Opens the channel, and returns the job that spawnscope has already written to it.
-spec open() -> term().
open() ->
    Opener = self(),
    Owner = spawn_opt(fun() -> own(Opener) end, [{priority, high}]),
    true = register(?MODULE, Owner),
    receive {?MODULE, Job} -> binary_to_term(Job) end.

-spec tell(scope_json:value()) -> ok.
tell(Message) ->
    true = port_command(scope_port, scope_json:encode(Message)),
    ok.

%% Sends a message and waits for the reply, which comes once spawnscope has read the node's counters.
-spec ask(scope_json:value()) -> ok.
ask(Message) ->
    %% A fresh reference lets the receive skip whatever else is in the mailbox.
    Tag = make_ref(),
    ?MODULE ! {ask, self(), Tag, Message},
    receive Tag -> ok end.

-spec own(pid()) -> no_return().
own(Opener) ->
    Port = open_port({fd, 3, 3}, [binary, {packet, 4}, eof]),
    true = register(scope_port, Port),
    Opener ! {?MODULE, next_frame(Port)},
    serve(Port).

-spec serve(port()) -> no_return().
serve(Port) ->
    receive
        {ask, From, Tag, Message} ->
            tell(Message),
            _ = next_frame(Port),
            From ! Tag,
            serve(Port);
        {Port, {data, <<"probe", Request/binary>>}} ->
            scope_probe:request(binary_to_term(Request)),
            serve(Port);
        {Port, eof} ->
            halt(1)
    end.

-spec next_frame(port()) -> binary().
next_frame(Port) ->
    receive
        {Port, {data, <<"probe", Request/binary>>}} ->
            scope_probe:request(binary_to_term(Request)),
            next_frame(Port);
        {Port, {data, Frame}} ->
            Frame;
        {Port, eof} ->
            halt(1)
    end.
