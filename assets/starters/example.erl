-module(example).
-export([run/2]).

%% Each worker adds up a list. The numbers in a returned map become metrics.
run(Workers, Items) ->
    Root = self(),
    Pids = [spawn_link(fun() -> Root ! {self(), lists:sum(lists:seq(1, Items))} end) || _ <- lists:seq(1, Workers)],
    #{total => lists:sum([receive {_, Sum} -> Sum end || _ <- Pids])}.
