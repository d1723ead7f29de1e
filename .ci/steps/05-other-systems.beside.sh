# macOS and Windows are type-checked, and not run. Both go in one call, so that the macros are compiled once.
version=1.96.0
targets=(aarch64-apple-darwin x86_64-pc-windows-msvc)
packages=(rust "rust-std-$(rustc --print host-tuple)" "${targets[@]/#/rust-std-}")
micromamba create --yes --quiet --prefix "$WORK/rust" --channel conda-forge --no-deps "${packages[@]/%/=$version}"
PATH="$WORK/rust/bin:$PATH" cargo check --locked --bin eventrail "${targets[@]/#/--target=}" \
    --config .ci/other-systems.toml --target-dir "$TARGET_DIR/other-systems"
