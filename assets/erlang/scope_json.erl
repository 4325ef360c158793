%% Writes JSON, which OTP has no module for before release 27.
-module(scope_json).
-export([encode/1, encoded/1, text/2]).
-export_type([value/0]).

-type value() :: number() | atom() | binary() | [value()] | #{atom() | binary() => value()} | {encoded, binary()}.

-spec encode(value()) -> iodata().
encode({encoded, Text}) -> Text;
encode(Word) when is_boolean(Word); Word =:= null -> atom_to_binary(Word);
encode(Atom) when is_atom(Atom) -> encode(atom_to_binary(Atom));
encode(Integer) when is_integer(Integer) -> integer_to_binary(Integer);
encode(Float) when is_float(Float) -> float_to_binary(Float, [{scientific, 16}]);
encode(Text) when is_binary(Text) -> [$", [escape(Byte) || <<Byte>> <= Text], $"];
encode(List) when is_list(List) -> [$[, lists:join($,, [encode(Item) || Item <- List]), $]];
encode(Map) when is_map(Map) ->
    Pairs = [[encode(Key), $:, encode(Value)] || {Key, Value} <- lists:sort(maps:to_list(Map))],
    [${, lists:join($,, Pairs), $}].

%% A part of a large value, which takes far less memory as text.
-spec encoded(value()) -> value().
encoded(Value) ->
    {encoded, iolist_to_binary(encode(Value))}.

%% A formatted string, as UTF-8.
-spec text(io:format(), [term()]) -> binary().
text(Format, Args) ->
    <<<<Char/utf8>> || Char <- lists:flatten(io_lib:format(Format, Args))>>.

-spec escape(byte()) -> iodata() | byte().
escape(Byte) when Byte < $\s; Byte =:= $"; Byte =:= $\\ -> io_lib:format("\\u~4.16.0b", [Byte]);
escape(Byte) -> Byte.
