#!/usr/bin/env bash
# Install a wheel, an sdist and the git repository away from the checkout, and run the main job
# from each. Run inside a QIIME 2 environment.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
python -m build --outdir dist "$checkout" >/dev/null

for source in dist/*.whl dist/*.tar.gz "git+file://$checkout"; do
    echo "Checking $source with the qiime command."
    rm -rf site report.qzv report
    python -m pip install --quiet --no-deps --target site "$source"
    (
        export PYTHONPATH=$work/site NUMBA_CACHE_DIR=$work/compiled
        python -c "import q2_glmm_mirkat as q; assert q.__file__.startswith('$work'), q.__file__"
        "$checkout/tools/demo.sh" "$work/demo" >/dev/null
    )
    grep -q "Frontiers in Genetics" demo/report/index.html
    rm -r demo
done

echo "Checking the wheel as a library, with the newest Python and libraries and no QIIME 2."
"python$(cat "$checkout/.python-version")" -m venv plain
plain/bin/python -m pip install --quiet dist/*.whl
plain/bin/python - <<'PYTHON'
import importlib.util

from q2_glmm_mirkat import stats

assert importlib.util.find_spec("qiime2") is None
study = stats.simulate(400, effect_size=3)  # large enough that the association is plain
analysis = stats.analyze(
    study.metadata, table=study.table, tree=study.tree, trait="trait", cluster="subject"
)
assert analysis.result.p_value < 0.05, analysis
print(analysis.result.answer)
PYTHON
