%% The nodes of one trial: joining them, and the life of a peer.
-module(scope_cluster).
-export([join/1, serve/0, peers/0, hold_peers/0, first_peer/0]).
-export_type([member/0]).

%% A peer that takes longer is too busy for its last sample, which the trial can do without.
-define(HOLD_MS, 5000).

%% Earlier are the nodes that are up already. The folder is where each node writes its port.
-type member() :: #{name := node(), earlier := [node()], is_peer := boolean(), cookie := atom(), folder := string()}.

%% Starts distribution, and connects to the earlier nodes.
-spec join(member() | none) -> measured | peer.
join(none) ->
    persistent_term:put(?MODULE, []),
    measured;
join(#{name := Name, earlier := Earlier, is_peer := IsPeer, cookie := Cookie, folder := Folder}) ->
    persistent_term:put(?MODULE, Earlier),
    scope_dist:configure(Cookie, Folder),
    case net_kernel:start([Name, longnames]) of
        {ok, _} -> ok;
        {error, Why} -> scope_node:fail("the node cannot listen on 127.0.0.1 (~0tP); bring the loopback interface up",
                                        [Why, 12])
    end,
    _ = [scope_node:fail("~ts does not answer; see its output", [Node])
         || Node <- Earlier, net_kernel:connect_node(Node) =/= true],
    ok = global:sync(),
    if IsPeer -> peer; true -> measured end.

%% Tells spawnscope that this peer is ready, and waits to be stopped.
-spec serve() -> no_return().
serve() ->
    %% The default for TERM is init:stop/0, which takes a second.
    ok = os:set_signal(sigterm, default),
    scope_channel:ask(#{'begin' => #{phase => null}}),
    receive after infinity -> serve() end.

-spec peers() -> [node()].
peers() ->
    persistent_term:get(?MODULE).

%% Has each peer sampled, as the measured node is after its call.
-spec hold_peers() -> ok.
hold_peers() ->
    _ = [erpc:multicall(Peers, scope_trial, hold, [], ?HOLD_MS) || [_ | _] = Peers <- [peers()]],
    ok.

%% For a built-in workload that needs another node.
-spec first_peer() -> node().
first_peer() ->
    case peers() of
        [Peer | _] -> Peer;
        [] -> scope_node:fail("this workload needs another node; add peers = 1 to it", [])
    end.
