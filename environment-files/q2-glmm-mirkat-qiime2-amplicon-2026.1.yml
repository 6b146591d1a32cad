channels:
  - https://packages.qiime2.org/qiime2/2026.1/amplicon/released
  - conda-forge
  - bioconda
dependencies:
  - qiime2-amplicon
  - numba
  - pip
  - pip:
      # This checkout. For the QIIME 2 Library, put q2-glmm-mirkat@git+<the repository's address>.
      - ..
