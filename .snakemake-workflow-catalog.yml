usage:
  mandatory-flags:
    desc: >-
      Run it in a clone, since the rules use the library in src/. Without a setting it downloads
      the 10.7 GB K562 screen; `--config dataset=demo` runs offline.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
