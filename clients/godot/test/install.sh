#!/usr/bin/env bash
# Unpacks the addon's zip into an empty project outside the checkout, and plays the manual's first game there: between
# the editor's binary and an exported release, each as the host and as the client.
# With a second argument, the exported client draws on $DISPLAY, and leaves a screenshot at that path.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
editor=$("$here/../../../tools/godot")
PROBE_FOLDER=$(mktemp -d)
export PROBE_FOLDER
trap 'rm -rf "$PROBE_FOLDER"' EXIT
project="$PROBE_FOLDER/my game"

unzip -q "$1" -d "$project"
cp "$here"/first_game/* "$project"
cat >"$project/project.godot" <<-END
	config_version=5
	[application]
	config/name="First game"
	run/main_scene="res://main.tscn"
	[autoload]
	Probe="*res://probe.gd"
	[rendering]
	renderer/rendering_method="gl_compatibility"
	$(sed -n '/^\[debug\]/,/unsafe_call_argument/p' "$here/../project.godot")
END

# Godot carries on after most errors, so what it prints counts too.
run() {
	local output status=0
	output=$("$@" 2>&1) || status=$?
	[[ -z $output ]] || echo "$output"
	((status == 0)) && [[ $output != *ERROR* ]]
}

play() {
	local -n host=$1 client=$2
	rm -f "$PROBE_FOLDER"/*.txt
	run "${host[@]}" -- --host &
	while [[ ! -s $PROBE_FOLDER/url.txt ]] && kill -0 $! 2>/dev/null; do sleep 0.1; done
	run "${client[@]}"
	wait $!
}

# shellcheck disable=SC2034 # play takes it by name
in_editor=("$editor" --headless --no-header --path "$project")
exported=("$PROBE_FOLDER/export/game" --headless --no-header)
run "$here/export.sh" "$project" "${exported[0]}"
play exported in_editor
[[ -z ${2:-} ]] || exported=("${exported[0]}" --no-header --audio-driver Dummy --rendering-driver opengl3_es)
play in_editor exported
[[ -z ${2:-} ]] || cp "$PROBE_FOLDER/screenshot.png" "$2"
