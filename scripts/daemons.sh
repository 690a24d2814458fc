# Sourced by the scripts that run servers. They set `state`, a folder, and define `down`.

is_running() {
    # A process id can have passed to another program since it was saved.
    [[ -f $state/$1.pid && $(ps -ww -o args= -p "$(cat "$state/$1.pid")") == *org.apache.* ]]
}

# start NAME COMMAND...
start() {
    local name=$1
    shift
    : >"$state/$name.log"
    nohup "$@" </dev/null >>"$state/$name.log" 2>&1 &
    echo $! >"$state/$name.pid"
}

# await NAME TEXT: until the daemon has logged TEXT.
await() {
    local name=$1 line=$2
    for _ in {1..1500}; do
        grep -q "$line" "$state/$name.log" && return
        kill -0 "$(cat "$state/$name.pid")" 2>/dev/null || break
        sleep 0.2
    done
    down
    fail "The $name did not start: see $state/$name.log"
}

# stop NAME...
stop() {
    local name
    for name; do
        if is_running "$name"; then kill "$(cat "$state/$name.pid")"; fi
    done
    for name; do
        for _ in {1..100}; do
            is_running "$name" || break
            sleep 0.2
        done
        if is_running "$name"; then kill -9 "$(cat "$state/$name.pid")"; fi
        rm -f "$state/$name.pid"
    done
}
