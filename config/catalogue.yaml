# The built-in datasets. To change an entry, repeat its name under `datasets` in your config.
datasets:
  demo:
    simulate: {seed: 0}
    panel: always_active

  # Ten genes of Replogle's RPE1 screen, as prepared by Shen, Bühlmann and Taeb
  rpe1_small:
    file: cp_training_pooled.csv
    bytes: 1284796
    sha256: 714e65c484a8a155dad4fbdcb7083b4f743117728babb251619de342041539c6
    urls:
      - https://raw.githubusercontent.com/AlexanderHenzi/IPP/bc7578316d876f02e62b13b3bb8dcd8996b642ae/data/cp_training_pooled.csv
    test_cells:
      file: cp_test.csv
      bytes: 1972067
      sha256: 7b78140762ce60398ca6e5774be8249f7c036e4e951d0e3178c4317fb80b74e4
      urls:
        - https://raw.githubusercontent.com/AlexanderHenzi/IPP/bc7578316d876f02e62b13b3bb8dcd8996b642ae/data/cp_test.csv
    restore_zeros: true
    panel: drig10
    citation:
      - &replogle >-
        Replogle et al. (2022). Mapping information-rich genotype-phenotype landscapes with
        genome-scale Perturb-seq. Cell, doi:10.1016/j.cell.2022.05.013. Data under CC BY 4.0.
      - "Shen, Bühlmann and Taeb (2023). Causality-oriented robustness: exploiting general noise interventions."
    expected: {source_cells: 30322, source_genes: 10, controls: 11485}

  # A physical device, whose six light sensors do not cause each other
  light_tunnel:
    file: lt_interventions_standard_v1.zip
    bytes: 3909455
    sha256: 8781960b5fff5d752f57566393d4b0f8706cac9b2cd2a3d3226442f17c7bab60
    urls:
      - https://causalchamber.s3.eu-central-1.amazonaws.com/downloadables/lt_interventions_standard_v1.zip
    values: normalised
    label: target
    control: reference
    guide: experiment
    split_by: guide
    panel: sensors
    terms:
      gene: sensor
      cell: reading
      guide: experiment
      knock-down: experiment
      knockdown: effect
      knocked down: perturbed
      knocks down: perturbs
      screen: dataset
      source_cell: source reading
      source_gene: source sensor
      analysed on the log scale: analysed as given
    citation: >-
      Gamella, Peters and Bühlmann (2025). Causal chambers as a real-world physical testbed for AI
      methodology. Nature Machine Intelligence. Data under CC BY 4.0.
    expected: {source_cells: 68000, source_genes: 6, controls: 10000}

  # Its repository states no licence, so it is downloaded and never passed on.
  gasperini_small:
    file: gasperini_inference_input.h5mu
    bytes: 3312230
    sha256: 0f516b674da2558dbac1c1fb813a8b1bc3d94e55593b5b0efb364aeb584840a5
    urls:
      - https://raw.githubusercontent.com/IGVF-CRISPR/CRISPR-JAMBOREE/56d31fd4bc56966500c30b51b1c9b3923cf5e1b0/single-cell/inference/sceptre/nextflow/data/gasperini_inference_input.h5mu
    guide_matrix: mod/guide/layers/guide_assignment
    batch: prep_batch
    panel: perturbed
    citation: Gasperini et al. (2019). Cell, doi:10.1016/j.cell.2018.11.029. As prepared by the IGVF consortium.
    expected: {source_cells: 9704, source_genes: 112, controls: 3516}

  # Replogle et al. 2022, doi:10.25452/figshare.plus.20029387.v1, CC BY 4.0
  k562:
    file: K562_essential_raw_singlecell_01.h5ad
    bytes: 10661879995
    sha256: 3e5a63a9e892b21029bb55fca4e12517a49aad7af6c14133ca63d12cf68c6cee
    urls:
      - https://ndownloader.figshare.com/files/35773219
      - https://api.figshare.com/v2/file/download/35773219
    alternative: k562_scperturb
    <<: &figshare
      citation: *replogle
      label: gene
      control: non-targeting
      guide: sgID_AB
      batch: gem_group
      knockdown_percentile: 10
      min_cells: 101
    panel: always_active
    strong_perturbations: &k562_strong
      file: replogle_table_s2.xlsx
      bytes: 3000043
      sha256: 364748fe04e9a9cdbcf239d8012c94cd17f72880b43a84817e7505bdb78e7177
      urls:
        - https://ars.els-cdn.com/content/image/1-s2.0-S0092867422005979-mmc2.xlsx
        - https://raw.githubusercontent.com/cory-weller/CRISPRbrain-guides/8aa18b36539ad2ff9a912bfa8da3740c6223e319/data/1-s2.0-S0092867422005979-mmc2.xlsx
      sheet: TabB_K562_day6_summary_stat
    expected: &k562_expected
      source_cells: 310385
      source_genes: 8563
      controls: 10691
      strong_perturbations: 1092
      cells: 162751
      genes: 622
      always_active: 28
      always_active_include:
        [RPL5, RPL15, RPL18, RPL26, RPL32, RPL34, RPS3, RPS3A, RPS5, RPS18, RPS19, RPS24]
      # Oles-code/M2R_Project on GitHub found these by the same rule, on four fifths of the controls
      # and more genes. We could not recompute it.
      always_active_among:
        [RPL5, RPL6, RPL9, RPL10A, RPL13, RPL13A, RPL14, RPL15, RPL17, RPL18, RPL19, RPL21, RPL26,
         RPL32, RPL34, RPL37, RPLP0, RPLP1, RPS3, RPS3A, RPS4X, RPS5, RPS9, RPS11, RPS12, RPS14,
         RPS15A, RPS18, RPS19, RPS23, RPS24, RPS28, RPSA]

  rpe1:
    file: rpe1_raw_singlecell_01.h5ad
    bytes: 8700873216
    sha256: 9b05ef1f81526216fa008d677e9e0d03dce9a2f7a95499a4fb81e505e9d88ef1
    urls:
      - https://ndownloader.figshare.com/files/35775606
      - https://api.figshare.com/v2/file/download/35775606
    alternative: rpe1_scperturb
    <<: *figshare
    # Outside the K562 essential screen, too few genes are likely to be non-zero in every control.
    panel: most_expressed_30
    strong_perturbations: &rpe1_strong
      <<: *k562_strong
      sheet: TabC_RPE1_summary_statistic
    expected: &rpe1_expected
      source_cells: 247914
      source_genes: 8749
      controls: 11485
      strong_perturbations: 1543
      cells: 162733
      genes: 383

  k562_gwps:
    file: K562_gwps_raw_singlecell_01.h5ad
    bytes: 65830941948
    sha256: b697ef7fedcec2972ec334608f86f2a29cb25e70c81b6725195f4cda60a9de2c
    urls:
      - https://ndownloader.figshare.com/files/35775507
      - https://api.figshare.com/v2/file/download/35775507
    alternative: k562_gwps_scperturb
    <<: *figshare
    panel: most_expressed_30
    strong_perturbations: &gwps_strong
      <<: *k562_strong
      sheet: TabA_K562_day8_summary_stat
    expected: &gwps_expected {source_cells: 1989578, source_genes: 8248, controls: 75328}

  # The same counts, compressed by scPerturb (Zenodo record 13350497)
  k562_scperturb:
    file: ReplogleWeissman2022_K562_essential.h5ad
    bytes: 1546729675
    md5: d8cba17576d1a8afc0f7d71b79cad0f7
    urls: [https://zenodo.org/api/records/13350497/files/ReplogleWeissman2022_K562_essential.h5ad/content]
    <<: &scperturb
      citation: [*replogle, &zenodo "The copy is scPerturb's, Zenodo record 13350497."]
      label: perturbation
      control: control
      guide: guide_id
      batch: batch
      knockdown_percentile: 10
      min_cells: 101
    panel: always_active
    strong_perturbations: *k562_strong
    expected: *k562_expected

  rpe1_scperturb:
    file: ReplogleWeissman2022_rpe1.h5ad
    bytes: 1236886900
    md5: cc7f1ec50aeb3a3e1b4a6cfa713d80fa
    urls: [https://zenodo.org/api/records/13350497/files/ReplogleWeissman2022_rpe1.h5ad/content]
    <<: *scperturb
    panel: most_expressed_30
    strong_perturbations: *rpe1_strong
    expected: *rpe1_expected

  # Its columns are presumed to be those of the two above.
  k562_gwps_scperturb:
    file: ReplogleWeissman2022_K562_gwps.h5ad
    bytes: 8805466154
    md5: 13db594f8f1d2ccb88fec44a13e414dc
    urls: [https://zenodo.org/api/records/13350497/files/ReplogleWeissman2022_K562_gwps.h5ad/content]
    <<: *scperturb
    panel: most_expressed_30
    strong_perturbations: *gwps_strong
    expected: *gwps_expected

  # Nadig et al. 2025, from scPerturb. Table S2 does not cover them.
  hepg2:
    file: NadigOConner2024_hepg2.h5ad
    bytes: 850590740
    md5: af2be47f7477cf32fa6e4bec1c6a4868
    urls: [https://zenodo.org/api/records/13350497/files/NadigOConner2024_hepg2.h5ad/content]
    citation: &nadig
      - >-
        Nadig et al. (2025). Transcriptome-wide analysis of differential expression in perturbation
        atlases. Nature Genetics, doi:10.1038/s41588-025-02169-3.
      - *zenodo
    <<: *scperturb
    panel: most_expressed_30

  jurkat:
    file: NadigOConner2024_jurkat.h5ad
    bytes: 1293665804
    md5: d8b05d00bfbd686d37ffdd4293bc6c8c
    urls: [https://zenodo.org/api/records/13350497/files/NadigOConner2024_jurkat.h5ad/content]
    citation: *nadig
    <<: *scperturb
    panel: most_expressed_30

panels:
  sensors: {rule: perturbed} # of the light tunnel
