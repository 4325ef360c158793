# Evaluates to a function that compiles an Elixir file.
#
# Elixir would interpret the code outside a file's modules, and run it while compiling. So that code
# is moved into a function when it is the workload, and left out when a `call` is.
fn file, script? ->
  kind? = fn form, kinds -> is_tuple(form) and tuple_size(form) == 3 and elem(form, 0) in kinds end

  try do
    forms =
      case file |> File.read!() |> Code.string_to_quoted!(file: file) do
        {:__block__, _, forms} -> forms
        form -> [form]
      end

    {definitions, code} =
      Enum.split_with(forms, &kind?.(&1, [:defmodule, :defprotocol, :defimpl, :alias, :import, :require]))

    script =
      quote do
        defmodule SpawnscopeScript do
          def run, do: unquote({:__block__, [], code})
        end
      end

    {:ok, Code.compile_quoted({:__block__, [], if(script?, do: definitions ++ [script], else: definitions)}, file)}
  rescue
    # Anything else is trouble in Elixir itself, which the caller reports.
    error in [CompileError, SyntaxError, TokenMissingError, MismatchedDelimiterError] ->
      IO.puts(Exception.message(error))
      cause = error.description |> String.split("\n") |> hd()
      {:error, "#{Path.basename(error.file || file)}:#{error.line}: #{cause}"}

    error ->
      [{module, _, _, _} | _] = __STACKTRACE__
      if String.starts_with?(Atom.to_string(module), "elixir_erl"), do: reraise(error, __STACKTRACE__)
      {:error, "#{Path.basename(file)}: #{error |> Exception.message() |> String.split("\n") |> hd()}"}
  end
end
