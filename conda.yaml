# Dependencies only: MLflow caches environments by this file, and runs the code from the project folder.
name: bv-mlflow
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - click>=8.2
      - cloudpickle>=3
      - filelock>=3.13
      - jinja2>=3.1
      - joblib>=1.4
      - matplotlib>=3.9
      - mlflow>=3.1,<4
      - numpy>=1.26
      - packaging>=23
      - pandas>=2.2
      - platformdirs>=4
      - psutil>=6
      - pyarrow>=17
      - pydantic>=2.10
      - pyyaml>=6
      - ray[client]>=2.49,<2.62
      - rich>=14
      - scikit-learn>=1.6
      - scipy>=1.13
      - sqlalchemy>=2,<2.1
      - threadpoolctl>=3.5
      - uv>=0.8
