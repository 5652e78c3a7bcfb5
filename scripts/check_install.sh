#!/usr/bin/env bash
# Run a small sweep outside the checkout, installed from a wheel and from the git repository.
# The dependencies are those of .venv, which `make test` sets up.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
work_directory="$(mktemp -d)"
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

git clone --quiet "$root" clone
"$root/.venv/bin/python" -m pip wheel --quiet --no-deps --wheel-dir dist ./clone
rm -rf clone
print_site_packages='import sysconfig; print(sysconfig.get_path("purelib"))'

for origin in dist/*.whl "git+file://$root"; do
  rm -rf env outputs
  "$root/.venv/bin/python" -m venv env
  env/bin/python -m pip install --quiet --no-deps "$origin"
  # A plain path adds the dependencies, but not the checkout's editable install.
  "$root/.venv/bin/python" -c "$print_site_packages" > "$(env/bin/python -c "$print_site_packages")/dependencies.pth"
  env/bin/python -c 'import mtm, sys; assert mtm.__file__.startswith(sys.prefix)'
  env/bin/python -c 'import importlib.util; assert not importlib.util.find_spec("mtm.tests")'
  env/bin/mtm experiment=ood_tweets seed=0 epochs=2 data.n_train=200 > /dev/null
  test -s outputs/ood_tweets-bundled/tables/perplexity.md
  echo "Runs when installed from $origin"
done
