name: faceillum
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - beautifulsoup4>=4.12
  - filelock>=3.13
  - imagecodecs>=2026.1.14
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - matplotlib-base>=3.9
  - nbformat>=5.10
  - numba>=0.60
  - numpy>=2.0.2
  - onnxruntime>=1.20
  - py-opencv>=4.11
  - pandas>=2.2.2
  - papermill>=2.6
  - pillow>=11.3
  - pillow-heif>=1.0
  - pip>=23.2
  - platformdirs>=4.0
  - psutil>=5.9.5
  - pymatreader>=1.0
  - scikit-image>=0.24
  - scikit-learn>=1.6
  - scipy>=1.13
  - threadpoolctl>=3.5
  - tifffile>=2024.8.30
  - tqdm>=4.66
  - trimesh>=4.4
  # To install the package itself, and to test it.
  - hatchling
  - mypy
  - nbval
  - pytest
  - pyyaml
  - ruff
  # These are not on conda-forge.
  - pip:
      - ai-edge-litert>=2.1.2; sys_platform != 'darwin' or platform_machine != 'x86_64'
      - openexr>=3.4
      - tflite
      - assimp-py
      - import-linter>=2.18
