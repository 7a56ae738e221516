import os

# Small matrices gain nothing from BLAS threads, which would fight with the test workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Hundreds of jobs would each compile the library again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
