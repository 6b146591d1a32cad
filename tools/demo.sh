#!/usr/bin/env bash
# Simulate a study in the folder $1, test it, and say where the report is.
set -euo pipefail
mkdir -p "$1"
cd "$1"

echo "Simulating 50 subjects with 2 to 4 samples each, and a trait that depends on the microbiome."
qiime glmm-mirkat simulate --p-effect-size 3 \
    --o-table table.qza --o-phylogeny tree.qza --o-metadata metadata.qza

echo "Testing it. The first run also compiles the fast loops."
qiime glmm-mirkat adaptive-test --verbose \
    --i-table table.qza --i-phylogeny tree.qza --m-metadata-file metadata.qza \
    --p-trait-column trait --p-cluster-column subject --p-state-column time --p-covariates x1 x2 \
    --o-visualization report.qzv

qiime tools export --input-path report.qzv --output-path report >/dev/null
echo "Open this page in a browser: $PWD/report/index.html"
