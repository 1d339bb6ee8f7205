# DAGSTER_HOME=/absolute/path/to/WORKSPACE/dagster dagster-webserver -w workspace.yaml
load_from:
  - python_module:
      module_name: worldatlas_assets.definitions
      location_name: worldatlas
