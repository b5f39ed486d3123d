# As cpu.yaml, with ONNX Runtime for CUDA.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - czifile==2019.7.2.3
      - gudhi>=3.10
      - imagecodecs>=2024.9.22
      - jinja2>=3.1
      - liffile>=2026.2.16
      - lmfit>=1.3
      - nd2>=0.10
      - networkx>=3.3
      - numpy>=2.1
      - onnxruntime-gpu[cuda,cudnn]>=1.21
      - opencv-python-headless>=4.11
      - openpyxl>=3.1
      - pandas>=2.2
      - pillow>=11
      - pyyaml>=6
      - scikit-learn>=1.5
      - scipy>=1.15
      - tifffile>=2026.3.3
      - xlsxwriter>=3.2
      - xxhash>=3.4
      - zarr>=3.1
