#!/usr/bin/env bash
# dist.sh MATURIN PROFILE FOLDER: a wheel and an archive, each with the one program `eventrail`.
#
# Under a stage's name it is that stage. A wheel cannot hold links, so it has the launchers in wheel/scripts.
set -euo pipefail
maturin=$1 profile=$2 folder=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
level=$([[ $profile = dev ]] && echo 1 || echo 9)

# Where Rust links with its own lld, that can fold the many functions that generics leave alike.
folding=()
if [[ $(rustc --print host-tuple) = x86_64-unknown-linux-gnu && -d $(rustc --print target-libdir)/../bin/gcc-ld ]]; then
    folding=(-- -C link-arg=-Wl,--icf=all)
fi

"$maturin" build --profile "$profile" --compression-level "$level" --out "$work" ${folding[@]+"${folding[@]}"}
wheel=$(echo "$work"/*.whl)
python3 -m zipfile --extract "$wheel" "$work/unpacked"

name=eventrail-$(basename "$wheel" | cut -d- -f2)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
mkdir -p "$work/$name/bin" "$folder"
install "$work"/unpacked/*.data/scripts/eventrail "$work/$name/bin"
for launcher in packaging/wheel/scripts/*; do
    ln -s eventrail "$work/$name/bin/${launcher##*/}"
done
cp -R README.md CHANGELOG.md docs crates/report/NOTICES "$work/$name"
tar -C "$work" -cf - "$name" | gzip "-$level" > "$work/$name.tar.gz"
mv -v "$wheel" "$work/$name.tar.gz" "$folder"
