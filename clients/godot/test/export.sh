#!/usr/bin/env bash
# Imports a project that has the addon, and exports it as a release for Linux. It takes its folder and the program's path.
set -euo pipefail

tool="$(dirname "$0")/../../../tools/godot"
editor=$("$tool")
template=$("$tool" template)

mkdir -p "$1/.godot" "$(dirname "$2")"
echo res://addons/afterimage/afterimage.gdextension >"$1/.godot/extension_list.cfg" # as in the Makefile
cat >"$1/export_presets.cfg" <<-END
	[preset.0]
	name="Linux"
	platform="Linux"
	runnable=true
	export_filter="all_resources"
	include_filter=""
	exclude_filter=""
	[preset.0.options]
	custom_template/release="$template"
	binary_format/architecture="x86_64"
END
"$editor" --headless --no-header --quiet --path "$1" --import
"$editor" --headless --no-header --quiet --path "$1" --export-release Linux "$2"
