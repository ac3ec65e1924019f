#!/usr/bin/env bash
# Makes the .deb as the manual says. In place of installing it, it asks apt whether it could, and unpacks it.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
needs apt-get cpack dpkg dpkg-shlibdeps

sudo() {
  "$1" --simulate "${@:2}"
  deb=$(realpath "${@: -1}")
}
follow_in_checkout "As a Debian package"
has "$output" '^Inst dovetail |dovetail is already'
dpkg -x "$deb" "$scratch/unpacked"
try_installation "$scratch/unpacked/usr"
[[ -f $scratch/unpacked/usr/share/zsh/vendor-completions/_dovetail ]]

dpkg --field "$deb" Depends >"$output"
for package in libc6 'libstdc\+\+6' 'libfmt[0-9]' libfmt-dev zlib1g; do has "$output" "$package"; done
if is_built_with SQLite; then has "$output" libsqlite3; fi
lacks "$output" 'cuda|cupti|nvidia|simgrid|simdjson'
dpkg --field "$deb" Recommends >"$output"
if is_built_with SimGrid; then has "$output" libsimgrid; fi
if is_built_with simdjson; then has "$output" libsimdjson; fi
dpkg --contents "$deb" >"$output"
lacks <(awk '$2 != "root/root" || $6 !~ /^\.\/usr\//' "$output") .
