# What the jobs need under `--sdm conda`. The library itself comes with the workflow.
channels: [conda-forge]
dependencies:
  - python=3.12
  - adjusttext=1.4.0
  - anndata=0.13.4
  - ftfy=6.3.1
  - h5py=3.16.0
  - hdf5plugin=6.0.0
  - jinja2=3.1.6
  - joblib=1.6.0
  - matplotlib-base=3.11.2
  - numba=0.68.0
  - numpy=2.5.4
  - pandas=3.0.6
  - pyarrow=25.0.0
  - pydantic=2.14.1
  - pylatexenc=2.10
  - python-calamine=0.6.1
  - pyyaml=6.0.3
  - requests=2.34.2
  - scanpy=1.12.4
  - scikit-learn=1.9.1
  - scipy=1.18.1
  - threadpoolctl=3.7.0
  - tqdm=4.70.1
  - urllib3=2.8.0
  - zarr=3.4.1
