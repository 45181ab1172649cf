# Dependencies only: MLflow caches environments by this file, and runs the code from the project folder.
name: bv-mlflow
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - click>=8.2
      - jinja2>=3.1
      - joblib>=1.4
      - matplotlib>=3.9
      - mlflow>=3.19,<4
      - numpy>=2
      - pandas>=3
      - platformdirs>=4
      - psutil>=6
      - pyarrow>=21
      - pydantic>=2.10
      - pyyaml>=6
      - ray[client]>=2.61,<2.62
      - rich>=14
      - scikit-learn>=1.8
      - scipy>=1.14
      - sqlalchemy>=2
      - threadpoolctl>=3.5
