name: faceillum
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - charset-normalizer>=3.3
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - matplotlib-base>=3.9
  - nbformat>=5.10
  - numba>=0.60
  - numpy>=2.0
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=11.0
  - pillow-heif>=0.18
  - py-opencv>=4.10
  - scikit-image>=0.24
  - scikit-learn>=1.6
  - scipy>=1.13
  - threadpoolctl>=3.5
  - tqdm>=4.66
  # To install the package itself, and to test it.
  - hatchling
  - pip
  - mypy
  - nbval
  - pytest
  - pyyaml
  - ruff
