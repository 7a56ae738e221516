usage:
  mandatory-flags:
    desc: >-
      Install the library beside Snakemake with pip, from the same tag as the workflow. Without a
      setting it downloads the 10.7 GB K562 screen; `--config dataset=demo` runs offline.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
