defmodule Sample do
  def total(n, word) do
    IO.puts("hello from Elixir")
    %{total: Enum.sum(1..n), letters: String.length(word)}
  end
end
