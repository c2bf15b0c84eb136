#!/usr/bin/env bash
# Functions for the scripts that put Debian's libraries into an archive.

# The path of each shared library that these programs and libraries load, directly or not.
libraries_of() {
  local listing
  listing=$(ldd "$@") || return
  if grep 'not found' <<<"$listing" >&2; then return 1; fi
  sed -nE 's|^\t(.* => )?(/.*) \(0x.*|\2|p' <<<"$listing" | sort -u
}

package_of() {
  local file
  file=$(realpath "$1")
  { dpkg -S "$file" || dpkg -S "${file#/usr}"; } 2>/dev/null | cut -d: -f1 | grep . ||
    { echo "$1 is not from a Debian package, so its licence is unknown." >&2 && return 1; }
}

# copy_licenses FOLDER PACKAGE...: each package's terms, and the full texts that they refer to.
copy_licenses() {
  local folder=$1 package text
  shift
  mkdir -p "$folder"
  for package; do
    cp "/usr/share/doc/$package/copyright" "$folder/$package"
    for text in /usr/share/common-licenses/*; do
      if grep -qwF "$text" "$folder/$package"; then cp "$text" "$folder"; fi
    done
  done
}

# The packages whose code is compiled into the library and the command.
copy_embedded_licenses() { copy_licenses "$1" llvm-22-dev libclc-22 libcli11-dev; }
