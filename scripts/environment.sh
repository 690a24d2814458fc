# Sourced by the other scripts: finds or makes the virtual environment, and a JDK where there is none.
# PYTHON names the interpreter to make it with (by default that of .python-version, or else python3), and
# KMEANS_SPARK_VENV where it lives.

shopt -s extglob
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${KMEANS_SPARK_VENV:-$root/.venv}

fail() {
    echo "$*" >&2
    exit 1
}

# install_project PIP-ARGUMENTS...: does nothing if these were installed from this pyproject.toml.
install_project() {
    local python=${PYTHON:-python$(<"$root/.python-version")} stamp
    [[ -n ${PYTHON:-} ]] || "$python" -c '' 2>/dev/null || python=python3
    stamp=$venv/.installed-$(echo "$root $*" | cat - "$root/pyproject.toml" | cksum | cut -d ' ' -f 1)
    if [[ ! -x $venv/bin/pip ]]; then
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
            fail "Install Python 3.10 or later, or name one in PYTHON."
        "$python" -m venv "$venv" >/dev/null || fail "Install Python's venv module (python3-venv)."
    fi
    if [[ ! -e $stamp ]]; then
        echo "Installing into $venv; the first time takes a few minutes." >&2
        if command -v uv >/dev/null; then # several times faster
            uv pip install --quiet --compile-bytecode --python "$venv/bin/python" "$@" >&2
        else
            "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
        fi
        touch "$stamp"
    fi
}

# For scripts that work on an existing installation: the active one, or else the project's own.
use_installation() {
    local active=${VIRTUAL_ENV:-${CONDA_PREFIX:-}}
    if [[ -z ${KMEANS_SPARK_VENV:-} && -n $active && -x $active/bin/kmeans-spark ]]; then
        venv=$active
    fi
    [[ -x $venv/bin/kmeans-spark ]] || install_project --editable "$root"
    find_java
}

# A cluster's own Spark, where SPARK_HOME names one, beats the one from pip.
use_spark() {
    SPARK_HOME=${SPARK_HOME:-$("$venv/bin/python" "$venv/bin/find_spark_home.py")}
    export SPARK_HOME
}

# conda_install PREFIX PACKAGE ADVICE: ADVICE is the error where there is no installer.
conda_install() {
    local installer
    installer=$(type -P micromamba || type -P mamba || type -P conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
    [[ -n $installer ]] || fail "$3"
    echo "Getting $2 with $installer." >&2
    "$installer" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2" >&2
}

# Spark 4.3 runs on Java 17 to 25, and an earlier Spark is given 17.
find_java() {
    local jdk=$venv/jdk wanted=25 version installed
    [[ -z $(compgen -G "$venv/lib/python*/site-packages/pyspark-@(3|4.[012]).*") ]] || wanted=17
    if [[ ! -x $jdk/lib/jvm/bin/java ]]; then
        version=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 | sed -n 's/.*version "\([0-9]*\).*/\1/p') || true
        ((${version:-0} < 17 || version > wanted)) || return 0
        for installed in /usr/lib/jvm/*-$wanted-*; do # it also trusts what this machine trusts
            [[ ! -x $installed/bin/java ]] || { export JAVA_HOME=$installed && return; }
        done
        conda_install "$jdk" "openjdk=$wanted" "Install Java $wanted (an OpenJDK such as Temurin) and run this again."
    fi
    export JAVA_HOME=$jdk/lib/jvm
}

# The release of Hadoop's client that this Spark holds.
hadoop_version() {
    local jar=("$SPARK_HOME"/jars/hadoop-client-api-*.jar)
    [[ -f $jar ]] || fail "The Spark in $SPARK_HOME has no Hadoop client of its own."
    jar=${jar##*-api-}
    echo "${jar%.jar}"
}
