# Checks a commit out into a repository of its own, which borrows the user's objects. Unlike
# `git worktree add` it writes nothing to the user's repository, so a kill leaves nothing there.
#
# Usage: checkout.sh COMMIT FOLDER [PATH...], in the scenario's folder. FOLDER/here is left as a
# link to that folder's place in the checkout. Each PATH that the commit lacks is copied there.
set -eu
unset CDPATH
commit=$1 folder=$2
shift 2

# SOURCE COMMIT TARGET
check_out() (
    cd "$1"
    store=$(cd "$(git rev-parse --git-common-dir)" && pwd)
    GIT_DEFAULT_HASH=$(git config extensions.objectformat || echo sha1) git init -q --template= "$3"
    echo "$store/objects" >"$3/.git/objects/info/alternates"
    [ ! -f "$store/shallow" ] || cp "$store/shallow" "$3/.git"
    # A build may name its version by `git describe`.
    git for-each-ref --format='%(objectname) %(refname)' refs/tags >"$3/.git/packed-refs"
    cd "$3"
    git -c core.hooksPath=/dev/null -c lfs.storage="$store/lfs" checkout -q --detach "$2"
    if [ -n "$(git ls-files --deleted)" ]; then
        echo "$1 lacks files of $2; clone it without --filter" >&2
        exit 1
    fi
    git -c core.quotePath=false ls-tree -r HEAD | grep '^160000' | while read -r _ _ pinned path; do
        [ ! -e "$1/$path/.git" ] || check_out "$1/$path" "$pinned" "$3/$path"
    done
)

top=$(git rev-parse --show-toplevel)
tree=$folder/tree/${top##*/}
check_out "$top" "$commit" "$tree"
here=$tree/$(git rev-parse --show-prefix)
mkdir -p "$here"
ln -s "$here" "$folder/here"
for path; do
    if [ -e "./$path" ] && [ ! -e "$here/$path" ]; then
        mkdir -p "$(dirname "$here/$path")"
        cp -RL "./$path" "$here/$path"
    fi
done
