# The archive and the wheel each hold one program, and do the main job outside the checkout.
dist
cd "$WORK/dist"
mkdir archive
tar -xzf eventrail-*.tar.gz -C archive --strip-components 1
python3 -m venv wheel
wheel/bin/pip install --quiet --disable-pip-version-check --no-deps eventrail-*.whl
for installed in archive wheel; do
    test "$(find $installed/bin -type f -size +1M | wc -l)" = 1
    main_job $installed
done
rm -r archive wheel
