defmodule Example do
  # Each worker adds up a list. The numbers in a returned map become metrics.
  def run(workers, items) do
    tasks = for _ <- 1..workers, do: Task.async(fn -> 1..items |> Enum.to_list() |> Enum.sum() end)
    %{total: tasks |> Task.await_many(:infinity) |> Enum.sum()}
  end
end
