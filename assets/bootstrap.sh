# Fed to a plain `sh` on another host, inside one pair of braces, so that all of it is read before
# any of it runs and stdin is free for what follows. Set ahead of it: marker, role, version,
# system, hash, size.

say() { printf '\n%s %s\n' "$marker" "$*"; }
is_intact() { [ "$(sha256sum 2>/dev/null <"$1")" = "$hash  -" ]; }

runs() {
    said=$("$1" --version 2>&1 </dev/null) && [ "$said" = "spawnscope $version" ] && return
    why="a copy does not run there ($(printf '%s\n' "$said" | head -n 1))"
    return 1
}

# Leaves a checked copy that runs at $program, in the folder $1.
install_in() {
    program=$1/spawnscope-$hash
    if ! { [ -f "$program" ] && is_intact "$program"; }; then
        why="no copy could be stored there"
        draft=$(umask 077 && mkdir -p "$1" 2>/dev/null && mktemp "$1/draft.XXXXXX" 2>/dev/null) || return
        say send
        # All of it must be read, even when the disk fills half way.
        head -c "$size" | { cat >"$draft" || cat >/dev/null; } 2>/dev/null
        is_intact "$draft" && chmod 700 "$draft" && mv -f "$draft" "$program" || { rm -f "$draft"; return 1; }
        find "$1" -type f \( -name 'spawnscope-*' -o -name 'draft.*' \) -mtime +30 -exec rm -f {} + 2>/dev/null
    fi
    runs "$program"
}

install_for_now() {
    scratch=$(mktemp -d "${TMPDIR:-/tmp}/spawnscope.XXXXXX" 2>/dev/null) || return
    trap 'rm -rf "$scratch"' EXIT
    trap exit HUP INT TERM
    install_in "$scratch"
}

copy() {
    why="it is $(uname -sm) and this binary is for $system"
    [ "$(uname -sm)" = "$system" ] || return
    why="it has no sha256sum to check a copy with"
    command -v sha256sum >/dev/null || return
    install_in "${XDG_CACHE_HOME:-$HOME/.cache}/spawnscope/bin" || install_for_now
}

find_installed() {
    program=$(command -v spawnscope) || return
    said=$("$program" --version 2>/dev/null </dev/null)
    why="$why, and the one on its PATH is ${said:-broken}"
    [ "$said" = "spawnscope $version" ]
}

if copy || find_installed; then
    say ready
    "$program" "$role"
else
    say unfit "$why"
fi
exit
