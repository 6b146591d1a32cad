{% set epoch = qiime2_epoch | default("2026.10") %}
{% set renamed = epoch.split(".") | map("int") | list >= [2026, 10] %}

package:
  name: q2-glmm-mirkat
  version: "0.2.0"

source:
  path: ..

build:
  noarch: python
  script: python -m pip install --no-deps --no-build-isolation .

requirements:
  host:
    - python {{ python }}
    - pip
    - setuptools >=64
  run:
    - python {{ python }}
    - bibtexparser <2
    - biom-format >=2.1.12
    - jinja2 >=3.0
    - matplotlib-base >=3.6
    - numba >=0.59
    - numpy >=1.24
    - pandas >=1.5
    - psutil >=5.9
    - scikit-bio >=0.5.8
    - scipy >=1.10
    - statsmodels >=0.13
    - threadpoolctl >=3.1
    - tqdm >=4.60
    - qiime2 {{ epoch }}.*
    - q2-types {{ epoch }}.*

test:
  requires:
    - {{ "rachis-cli" if renamed else "q2cli" }} {{ epoch }}.*
  imports:
    - q2_glmm_mirkat.stats
    - qiime2.plugins.glmm_mirkat
  commands:
    - qiime glmm-mirkat --help

about:
  license: BSD-3-Clause
  license_family: BSD
  license_file: LICENSE
  summary: Microbiome association tests for family and longitudinal studies (GLMM-MiRKAT, pldist).
