# The manual as a site: `uv run --group dev mkdocs serve`.
site_name: robid
docs_dir: .site # links to the pages, laid out as in the repository, and to the code under its name
use_directory_urls: false # so that the pages also open from disk
exclude_docs: |
  /robid/
  __pycache__/

nav:
  - Home: README.md
  - Tutorial: docs/tutorial.md
  - A predictor: docs/model.md
  - Using it:
      - Running: docs/running.md
      - Settings: config/README.md
      - Data: docs/data.md
      - Outputs: docs/outputs.md
      - Workflow: docs/workflow.md
  - The study:
      - Protocol: docs/protocol.md
      - Methods: docs/methods.md
      - Theory: docs/theory.md
      - Results: docs/results.md
  - Reference:
      - API: docs/api.md
      - Glossary: docs/glossary.md
      - Benchmarks: docs/benchmarks.md
      - Contributing: docs/contributing.md
      - Changes: CHANGELOG.md

theme:
  name: material
  font: false # no request to another host
  features: [navigation.sections, content.code.copy]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.site]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
