%% The node's largest ETS tables, and its busiest ports and sockets.
%%
%% A running node interprets this module: see scope_attach for what that rules out.
-module(scope_resources).
-export([new_resources/0, resources/2]).

-define(LISTED, 20).
%% With more tables or ports than this, each look reads the next so many, and those that were listed.
-define(READ_AT_ONCE, 500).

%% For tables and for ports: those that are listed, and those that this round has yet to read.
-type resources() :: #{tables | ports := {[term()], [term()]}}.

-spec new_resources() -> resources().
new_resources() ->
    #{tables => {[], []}, ports => {[], []}}.

%% ets:all/0 wakes every scheduler. The connection to the observer's node is left out.
-spec resources(node(), resources()) -> {map(), resources()}.
resources(Observer, #{tables := TableRound, ports := PortRound}) ->
    {Tables, TablesLeft} = next_in_round(TableRound, fun ets:all/0),
    Sized = lists:zip(Tables, scope_bulk:map_with(fun ets:info/2, Tables, memory)),
    Largest = [Table || {Table, _} <- scope_bulk:largest(2, ?LISTED + 4, Sized), ets:info(Table, owner) =/= self()],
    Ours = [Port || {Node, Port} <- erlang:system_info(dist_ctrl), Node =:= Observer] ++ [whereis(scope_port)],
    {Ports, PortsLeft} = next_in_round(PortRound, fun erlang:ports/0),
    Busiest = busiest_ports(Ports -- Ours),
    {#{tables => lists:append([table_entry(ets:info(Table)) || Table <- lists:sublist(Largest, ?LISTED)]),
       ports => lists:append([port_entry(Port) || Port <- Busiest]) ++ socket_entries()},
     #{tables => {Largest, TablesLeft}, ports => {scope_bulk:column(1, Busiest), PortsLeft}}}.

-spec next_in_round({[Item], [Item]}, fun(() -> [Item])) -> {[Item], [Item]}.
next_in_round({Listed, Left}, All) ->
    {Some, Later} = scope_bulk:take(?READ_AT_ONCE, if Left =:= [] -> All(); true -> Left end),
    {lists:usort(Listed ++ Some), Later}.

%% Empty for a table that has been deleted.
-spec table_entry([{atom(), term()}] | undefined) -> [map()].
table_entry(undefined) ->
    [];
table_entry(Info) ->
    #{id := Id, name := Name, type := Type, size := Rows, memory := Words, owner := Owner} = maps:from_list(Info),
    [#{id => erlang:phash2(Id), name => atom_to_binary(Name), type => Type, rows => Rows,
       memory => Words * erlang:system_info(wordsize), owner => owner_text(Owner)}].

-spec owner_text(pid()) -> binary().
owner_text(Owner) ->
    case node(Owner) =:= node() andalso process_info(Owner, registered_name) of
        {_, Registered} -> atom_to_binary(Registered);
        _ -> scope_names:pid_text(Owner)
    end.

%% Those with output queued come first, and then those that have moved the most bytes.
-spec busiest_ports([port()]) -> [tuple()].
busiest_ports(Ports) ->
    Item = fun(Name) -> scope_bulk:map_with(fun erlang:port_info/2, Ports, Name) end,
    Infos = lists:zip(Ports, lists:zip3(Item(queue_size), Item(input), Item(output))),
    Rows = scope_bulk:select(Infos, [{{'$1', {{'_', '$2'}, {'_', '$3'}, {'_', '$4'}}}, [],
                                      [{{'$1', {{'$2', {'+', '$3', '$4'}}}, '$3', '$4'}}]}]),
    lists:sublist(lists:reverse(lists:keysort(2, Rows)), ?LISTED).

%% Empty for a port that has closed. A program's arguments may hold a secret, so only its first word is taken.
-spec port_entry(tuple()) -> [map()].
port_entry({Port, {Queued, _}, Input, Output}) ->
    [begin
         IsSocket = lists:member(Name, ["tcp_inet", "udp_inet", "sctp_inet"]),
         %% The driver of sockets counts the bytes itself, and the port misses those of a passive receive.
         {Received, Sent} = case IsSocket andalso inet:getstat(Port, [recv_oct, send_oct]) of
                                {ok, [{_, In}, {_, Out}]} -> {In, Out};
                                _ -> {Input, Output}
                            end,
         #{id => list_to_binary(port_to_list(Port)), owner => owner_text(Owner),
           name => program_of(Name),
           local => address_text(IsSocket andalso inet:sockname(Port)),
           remote => address_text(IsSocket andalso inet:peername(Port)),
           received_bytes => Received, sent_bytes => Sent, queued_bytes => Queued}
     end || {_, Name} <- [erlang:port_info(Port, name)], {_, Owner} <- [erlang:port_info(Port, connected)]].

%% A shell command may begin by setting a variable.
-spec program_of(string()) -> binary().
program_of(Command) ->
    hd(binary:split(unicode:characters_to_binary(Command), [<<" ">>, <<"=">>])).

%% The sockets of the module `socket`, which are no ports.
-spec socket_entries() -> [map()].
socket_entries() ->
    Sockets = [Socket || erlang:module_loaded(socket), socket:number_of() =< ?READ_AT_ONCE,
                         Socket <- lists:sublist(socket:which_sockets(), ?LISTED)],
    [#{id => list_to_binary(socket:to_list(Socket)), owner => owner_text(Owner), name => <<"socket">>,
       local => address_text(socket:sockname(Socket)), remote => address_text(socket:peername(Socket)),
       received_bytes => Received, sent_bytes => Sent, queued_bytes => 0}
     || Socket <- Sockets,
        #{owner := Owner, counters := #{read_byte := Received, write_byte := Sent}} <- [catch socket:info(Socket)]].

-spec address_text(term()) -> binary() | null.
address_text({ok, #{addr := Address, port := Port}}) ->
    address_text({ok, {Address, Port}});
address_text({ok, {Address, Port}}) when is_tuple(Address), is_integer(Port) ->
    iolist_to_binary([inet:ntoa(Address), $:, integer_to_list(Port)]);
address_text(_) ->
    null.
