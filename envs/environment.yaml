# Everything in one environment. From the root of a clone:
#   conda env create --file envs/environment.yaml && conda activate robid
# Snakemake is not on conda-forge, so pip installs it, with the library.
name: robid
channels: [conda-forge]
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable ..
