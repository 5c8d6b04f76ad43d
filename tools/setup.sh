# shellcheck shell=bash
# Set-up for tests/run, examples/demo and tests/bench/run on Debian 12 or Ubuntu 24.04 and later. Source it.
#
# Each function does only what is missing, says so on stderr, returns non-zero on failure, and may run in
# two processes at once. What it fetches is kept in $cgw_cache, which is safe to delete.

cgw_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cgw_cache=${XDG_CACHE_HOME:-$HOME/.cache}/cometgw

say() { printf 'cometgw: %s\n' "$*" >&2; }
fail() { say "$@" && return 1; }
have() { command -v "$1" >/dev/null; }

# digest: a short name for the content of stdin.
digest() { sha256sum | cut -c 1-16; }

# locked NAME COMMAND...: runs COMMAND in a subshell, while no other process holds NAME.
locked() {
    mkdir -p "$cgw_cache/locks"
    (flock 9 && "${@:2}" 9>&-) 9>"$cgw_cache/locks/$(digest <<<"$1")"
}

# quietly COMMAND...: shows the output of COMMAND only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) || fail "$output"$'\n'"this failed: $*"
}

# once DIR COMMAND...: has COMMAND fill a new DIR, unless that has succeeded before.
once() { [ -e "$1/.complete" ] || locked "$1" fill_folder "$@"; }

fill_folder() {
    [ -e "$1/.complete" ] || { rm -rf "$1" && "${@:2}" && touch "$1/.complete"; }
}

# Debian packages ------------------------------------------------------------------------------------------

# setup_packages ITEM...: an item is PACKAGE, or COMMAND:PACKAGE if that command will do wherever it is from.
setup_packages() {
    local item missing=()
    for item; do
        if [[ $item == *:* ]]; then
            have "${item%:*}" || missing+=("${item#*:}")
        elif [ "$(dpkg-query -W -f '${db:Status-Status}' "$item" 2>/dev/null)" != installed ]; then
            missing+=("$item")
        fi
    done
    [ ${#missing[@]} -eq 0 ] || locked apt install_packages "${missing[@]}"
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

enabled_services() {
    [ -d /run/systemd/system ] || return 0
    systemctl list-unit-files --state=enabled --type=service,socket --no-legend | cut -d ' ' -f 1 | sort
}

install_packages() {
    have apt-get || fail "these Debian packages are needed, and this system has no apt-get: $*" || return
    say "installing $*"
    as_root true || fail "that takes root or sudo; or run: apt-get install $*" || return
    local before service apt=(apt-get -q -y -o DPkg::Lock::Timeout=300)
    before=$(enabled_services)
    quietly as_root "${apt[@]}" update || say "going on with the package lists that are here"
    # RUNLEVEL and SYSTEMD_OFFLINE keep a package from starting its service now, and the loop at the next boot.
    quietly as_root env DEBIAN_FRONTEND=noninteractive RUNLEVEL=1 SYSTEMD_OFFLINE=1 \
        "${apt[@]}" install --no-install-recommends "$@" || return
    for service in $(comm -13 <(echo "$before") <(enabled_services)); do
        quietly as_root systemctl disable "$service" || return
    done
}

# The gateway ----------------------------------------------------------------------------------------------

# setup_build [PRESET [TARGET...]]: builds build/cometgw, or a preset of CMakePresets.json in build-PRESET/.
setup_build() {
    local preset=${1:-} packages=(cc:gcc libc6-dev cmake:cmake make:make pkg-config:pkg-config
        libmicrohttpd-dev libgnutls28-dev libqpid-proton11-dev libjansson-dev libssl-dev libyaml-dev libsqlite3-dev
        libcurl4-openssl-dev libwslay-dev zlib1g-dev liburing-dev libexpat1-dev libgumbo-dev)
    [ -z "$preset" ] || packages+=(ninja:ninja-build libcmocka-dev)
    [ "$preset" != fuzz ] || packages+=(clang:clang libclang-rt-dev)
    setup_packages "${packages[@]}" && locked "$cgw_root/build$preset" build_gateway "$preset" "${@:2}"
}

build_gateway() {
    local folder=build${1:+-$1} configure=(-S . -B build) targets=("${@:2}")
    [ -z "$1" ] || configure=(--preset "$1")
    cd "$cgw_root" || return
    [ -e "$folder/cometgw" ] || say "building in $folder/"
    [ -e "$folder/build.ninja" ] || [ -e "$folder/Makefile" ] || quietly cmake "${configure[@]}" || return
    quietly cmake --build "$folder" --parallel "$(nproc)" --target "${targets[@]:-all}"
}

# conda-forge ----------------------------------------------------------------------------------------------

# conda_client: prints the path of one, or fails.
conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# setup_conda SPEC: prints the folder of an environment that holds SPEC, such as rabbitmq-server=4.2.
setup_conda() {
    local folder=$cgw_cache/conda/${1//[^a-z0-9.]/-}
    once "$folder" create_environment "$folder" "$1" && echo "$folder"
}

create_environment() {
    local client
    client=$(conda_client) || fail "$2 comes from conda-forge: install micromamba, mamba or conda" || return
    say "installing $2 from conda-forge in $1"
    quietly "$client" create --yes --prefix "$1" --override-channels --channel conda-forge "$2"
}

# Node -----------------------------------------------------------------------------------------------------

# setup_node: puts Node 18.19 or later on PATH, and makes node_modules/ match package-lock.json.
setup_node() {
    setup_packages node:nodejs npm:npm || return
    if ! printf '%s\n' v18.19.0 "$(node --version)" | sort --check=quiet --version-sort; then
        local environment
        say "Node $(node --version) is older than 18.19"
        environment=$(setup_conda nodejs=22) || return
        export PATH=$environment/bin:$PATH
    fi
    locked "$cgw_root/node_modules" install_modules
}

install_modules() {
    cd "$cgw_root" || return
    ! cmp --silent package-lock.json node_modules/.installed || return 0
    say "installing the npm packages of package-lock.json"
    quietly npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed
}

# Python ---------------------------------------------------------------------------------------------------

# setup_python DIR: prints the path of a Python that has the packages of DIR/requirements.txt.
setup_python() {
    setup_packages python3-venv || return
    local folder
    folder=$cgw_cache/python/$({ cat "$1/requirements.txt" && python3 --version; } | digest)
    once "$folder" create_venv "$folder" "$1" && echo "$folder/bin/python"
}

create_venv() {
    say "installing the Python packages of ${2#"$cgw_root"/}"
    quietly python3 -m venv "$1" && quietly "$1/bin/pip" install --requirement "$2/requirements.txt"
}

# Java -----------------------------------------------------------------------------------------------------

# setup_java DIR [CLASS ARGUMENT...]: compiles DIR/*.java against the dependencies of DIR/pom.xml, and prints
# the path of a file of options, for `java "@$file" CLASS`. CLASS, if given, is run once, to its end, in a
# scratch folder: the classes that it loads are archived, which shortens every later start.
# The array `maven_choices` may hold profiles and properties for the pom, such as -Dbroker.version=5.18.6.
maven_choices=()
setup_java() {
    setup_packages javac:default-jdk-headless mvn:maven || return
    local libraries program
    libraries=$cgw_cache/java/libraries-$({ cat "$1/pom.xml" && printf %s "${maven_choices[*]}"; } | digest)
    program=$cgw_cache/java/program-$({ cat "$1"/*.java && echo "$libraries ${*:2}" && java_build; } | digest)
    once "$libraries" fetch_libraries "$1" "$libraries" &&
        once "$program" compile_java "$1" "$libraries" "$program" "${@:2}" &&
        echo "$program/options"
}

# An archive of classes suits one build of the JVM.
java_build() { stat --dereference --format '%s %Y' "$(command -v java)"; }

fetch_libraries() {
    say "fetching the Java libraries of ${1#"$cgw_root"/} from Maven Central"
    MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" locked maven quietly mvn --batch-mode --quiet \
        --file "$1/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$2" "${maven_choices[@]}"
}

compile_java() {
    local sources=$1 program=$3 path
    path=$(printf ':%s' "$2"/*.jar)
    mkdir -p "$program/classes" "$program/rehearsal"
    quietly javac -J-XX:TieredStopAtLevel=1 --release 17 -encoding UTF-8 -proc:none -classpath "${path#:}" \
        -d "$program/classes" "$sources"/*.java || return
    quietly jar --create --file "$program/program.jar" -C "$program/classes" . || return
    cat >"$program/options" <<OPTIONS
-classpath "$program/program.jar$path"
-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData
-Dfile.encoding=UTF-8 -Djava.net.preferIPv4Stack=true -Dorg.slf4j.simpleLogger.defaultLogLevel=warn
OPTIONS
    [ $# -gt 3 ] || return 0
    (cd "$program/rehearsal" && quietly java "@$program/options" -XX:ArchiveClassesAtExit=../classes.jsa "${@:4}") &&
        echo "\"-XX:SharedArchiveFile=$program/classes.jsa\"" >>"$program/options" &&
        rm -rf "$program/rehearsal"
}
