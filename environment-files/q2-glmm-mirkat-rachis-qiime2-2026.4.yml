channels:
  - https://packages.qiime2.org/qiime2/2026.4/qiime2/released
  - conda-forge
  - bioconda
dependencies:
  - rachis-qiime2
  - numba  # from conda: PyPI has none for macOS on x86-64 with numpy 2.4
  - pip
  - pip:
      # This checkout. For the QIIME 2 Library, put q2-glmm-mirkat@git+<the repository's address>.
      - ..
