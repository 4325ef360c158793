# Starts spawnscope on another host. It is fed to a plain `sh` inside one pair of braces, so that all
# of it is read before any of it runs and stdin is free for what follows. It is also the batch script
# of a Slurm array, whose tasks are sent nothing and find the files in the folder $shared.
#
# Set ahead of it: marker, role (the arguments, split at spaces), version, system, hash, size,
# libraries (NAME:HASH:SIZE for each, the loader first), shared, agent, setup, and step (the Slurm
# step that the sender itself is in).

say() { printf '\n%s %s\n' "$marker" "$*"; }
is_intact() { [ -f "$1" ] && [ "$(sha256sum 2>/dev/null <"$1")" = "$2  -" ]; }

# Whether the words make a command for the right release. It is then kept in $program and $loader.
runs() {
    said=$("$@" --version 2>&1 </dev/null) && [ "$said" = "spawnscope $version" ] && return
    why="a copy does not run there ($(printf '%s\n' "$said" | head -n 1))"
    return 1
}

# Leaves a checked copy of the file called $1 at the path $2. Its hash is $3, and its size $4.
fetch() {
    [ -n "$shared" ] || is_intact "$2" "$3" && return
    why="no copy could be stored there"
    draft=$(umask 077 && mkdir -p "${2%/*}" 2>/dev/null && mktemp "${2%/*}/draft.XXXXXX" 2>/dev/null) || return
    say send "$1"
    # All of it must be read, even when the disk fills half way.
    head -c "$4" | { cat >"$draft" || cat >/dev/null; } 2>/dev/null
    is_intact "$draft" "$3" && chmod 700 "$draft" && mv -f "$draft" "$2" || { rm -f "$draft"; return 1; }
    find "${2%/*}" -mindepth 1 -maxdepth 1 \( -name 'spawnscope-*' -o -name 'draft.*' \) -mtime +30 \
        -exec rm -rf {} + 2>/dev/null
    return 0
}

# A host with an older libc, or none, gets the sender's, and runs the copy through its loader.
fetch_libraries() {
    [ -n "$libraries" ] && [ -x "$program" ] || return
    for library in $libraries; do
        name=${library%%:*} rest=${library#*:}
        fetch "$name" "$program.lib/$name" "${rest%:*}" "${rest#*:}" || return
    done
    loader=$program.lib/${libraries%%:*}
    runs "$loader" --library-path "$program.lib" "$program"
}

install_as() {
    program=$1 loader=
    fetch spawnscope "$program" "$hash" "$size" && { runs "$program" || fetch_libraries; }
}

install_for_now() {
    scratch=$(mktemp -d "${TMPDIR:-/tmp}/spawnscope.XXXXXX" 2>/dev/null) || return
    trap 'rm -rf "$scratch"' EXIT
    trap exit HUP INT TERM
    install_as "$scratch/spawnscope"
}

copy() {
    why="it is $(uname -sm) and this binary is for $system"
    [ -z "$system" ] || [ "$(uname -sm)" = "$system" ] || return
    if [ -n "$shared" ]; then
        install_as "$shared/spawnscope"
        return
    fi
    why="it has no sha256sum to check a copy with"
    command -v sha256sum >/dev/null || return
    install_as "${XDG_CACHE_HOME:-$HOME/.cache}/spawnscope/bin/spawnscope-$hash" || install_for_now
}

use_installed() {
    program=$1 loader=
    [ -f "$program" ] || return
    said=$("$program" --version 2>/dev/null </dev/null)
    why="${why:+$why, and }$program is ${said:-broken}"
    [ "$said" = "spawnscope $version" ]
}

find_program() {
    case $agent in '~/'*) agent=$HOME/${agent#??} ;; esac
    if [ -n "$agent" ]; then
        why=
        use_installed "$agent" && return
        : "${why:=there is no $agent there}"
        # With no `system`, what is sent is the sender's own file of that name.
        [ -z "$system" ] && copy
    else
        copy || use_installed "$(command -v spawnscope)" ||
            use_installed "${CARGO_HOME:-$HOME/.cargo}/bin/spawnscope"
    fi
}

# A launcher that starts several of us gives them all the same stdin, and each would run every trial.
tasks=${OMPI_COMM_WORLD_SIZE:-1}
[ "${SLURM_JOB_ID-}.${SLURM_STEP_ID-}" = "$step" ] || tasks=${SLURM_STEP_NUM_TASKS:-$tasks}
if [ -z "$shared" ] && [ "$tasks" -gt 1 ]; then
    say several "$tasks"
elif ! find_program; then
    say unfit "$why"
    exit 3
else
    set -- "$program" $role ${shared:+"$shared"}
    [ -z "$loader" ] || set -- "$loader" --library-path "$program.lib" "$@"
    if [ -z "$setup" ]; then
        say ready
    else
        # A login shell, since that is where `module` and version managers are defined.
        set -- "$(command -v bash || echo sh)" -lc "{ $setup
            } >&2 </dev/null || { printf '\n%s\n' '$marker refused'; exit 3; }
            printf '\n%s\n' '$marker ready'; exec \"\$@\"" sh "$@"
    fi
    # Slurm signals the script's own process, so a task takes its place.
    ${shared:+exec} "$@"
fi
exit
