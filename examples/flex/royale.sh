# shellcheck shell=bash
# Apache Royale's compiler, from npm. Source it after tools/setup.sh.
royale_version=0.9.12
# shellcheck disable=SC2154 # from tools/setup.sh
royale_folder=$cgw_cache/npm/royale-$royale_version

# setup_royale FILE.as: compiles that class, and prints the folder of the result.
setup_royale() {
    local folder
    folder=$cgw_cache/royale/$(cat "$1" "${BASH_SOURCE[0]}" | digest)
    setup_packages java:default-jre-headless && once "$royale_folder" install_royale &&
        once "$folder" compile_royale "$1" "$folder" && echo "$folder/bin/js-debug"
}

install_royale() {
    say "installing Apache Royale $royale_version from npm, which is 330 MB"
    quietly npm install --ignore-scripts --no-audit --no-fund --prefix "$royale_folder" "@apache-royale/royale-js@$royale_version"
}

compile_royale() {
    local sdk=$royale_folder/node_modules/@apache-royale/royale-js/royale-asjs
    say "compiling ${1##*/}"
    quietly java -XX:TieredStopAtLevel=1 -Droyalelib="$sdk/frameworks" -jar "$sdk/js/lib/mxmlc.jar" -targets=JSRoyale -debug \
        -js-library-path+="$sdk/frameworks/js/libs/MXRoyaleBaseJS.swc" -js-output="$2" "$1" &&
        grep -F goog.addDependency "$2/bin/js-debug/index.html" >"$2/bin/js-debug/modules.js" # for a page of our own
}
