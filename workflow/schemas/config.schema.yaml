$schema: https://json-schema.org/draft/2020-12/schema
title: The robid config, after the defaults have been merged in
type: object
additionalProperties: false
required:
  [dataset, panel, methods, seed, datasets, predictors, training_cells, repeats, weights, scale,
   span, span_alpha, overlap_threshold, shift_alpha, strengths, unseen_shares, selection,
   method_settings, sample_targets, shards, figures, download, theory]

x-anchors: # parts that the properties below share
  - &name
    description: A name has letters, digits, spaces and the signs _ . + - and starts with a letter or digit.
    pattern: '^\w[\w .+-]*$'
  - &text {type: string, minLength: 1}
  - &texts {type: array, minItems: 1, items: *text}
  - &one_or_more {type: [string, array], minLength: 1, minItems: 1, items: *text}
  - &count {type: integer, minimum: 1}
  - &positive {type: number, exclusiveMinimum: 0, maximum: 1.0e+12}
  - &finite {type: number, minimum: 0, maximum: 1.0e+12}
  - &strength {type: number, minimum: 0}
  - &share {type: number, minimum: 0, maximum: 1}
  - &level {type: number, minimum: 0.0001, maximum: 0.5}
  - &list {type: array, minItems: 1, uniqueItems: true}
  - &predictors
    description: The number of predictors of each target, at most 30.
    type: integer
    minimum: 1
    maximum: 30
  - &repeats {type: integer, minimum: 1, maximum: 1000}
  - &training_cells
    description: The cells drawn from each training perturbation.
    type: integer
    minimum: 2
  - &weights {description: How the training environments are weighed., enum: [cells, uniform]}
  - &scale {description: The scale on which genes are regressed., enum: [log1p, sqrt, linear]}
  - &file_properties
    path: {<<: *text, description: A file that you have.}
    urls:
      <<: *texts
      items: {type: string, pattern: "^https?://", description: A URL starts with http or https.}
    file: {type: string, pattern: '^\w[\w .+-]*$', description: A plain file name in resources/.}
    bytes: *count
    sha256: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: It has 64 hex digits.}
    md5: {type: string, pattern: "^[0-9a-fA-F]{32}$", description: It has 32 hex digits.}
  - &closed {type: object, additionalProperties: false}
  - &strengths {<<: *list, items: *strength}
  - &no_settings {<<: *closed, properties: {method: *text}}
  - &ridge
    <<: *closed
    properties:
      {method: *text, penalty: *strength, grid: {<<: *closed, properties: {penalty: *strengths}}}
  - &gamma
    <<: *closed
    properties:
      {method: *text, gamma: *strength, grid: {<<: *closed, properties: {gamma: *strengths}}}
  - &icp
    <<: *closed
    properties:
      method: *text
      alpha: *share
      grid: {<<: *closed, properties: {alpha: {<<: *list, items: *share}}}
  - &rob_id
    <<: *closed
    properties:
      method: *text
      gamma: *strength
      c_ker: *strength
      grid: {<<: *closed, properties: {gamma: *strengths, c_ker: *strengths}}
  - &rob_id_gene {<<: *closed, properties: {method: *text, gamma: *finite, c_ker: *strength}}
  - &rob_id_adapt {<<: *closed, properties: {method: *text, c_ker: *strength}}

properties:
  dataset: {<<: *one_or_more, description: "A dataset's name, a path, or a list of these."}
  panel: {<<: *one_or_more, description: "A panel's name, a path, or a list of these."}
  methods: {<<: *list, items: *text, description: "A list of methods, such as [ols, rob_id]."}
  seed: {type: integer, minimum: 0, description: It seeds every draw.}

  datasets:
    type: object
    propertyNames: *name
    additionalProperties:
      <<: *closed
      properties:
        <<: *file_properties
        label: {<<: *text, description: The column of perturbation labels.}
        control: {<<: *one_or_more, description: The label or labels of the control cells.}
        matrix: {<<: *text, description: "X, raw or layers/NAME."}
        values: {enum: [counts, normalised], description: What the matrix holds.}
        metadata_columns: {type: array, items: *text, description: Columns that are no genes.}
        gene_columns: {type: array, items: *text, description: Columns that are genes.}
        strong_perturbations:
          <<: *closed
          description: Table S2 of Replogle et al. 2022, and the sheet to use.
          required: [sheet]
          properties: {<<: *file_properties, sheet: *text}
        test_cells:
          <<: *closed
          description: The second file of the RPE1 tables of Shen, Bühlmann and Taeb.
          properties: *file_properties
        restore_zeros: {type: boolean, description: Set each gene's most frequent value to 0.}
        panel: {<<: *text, description: The panel that `auto` means for this dataset.}
        alternative: {<<: *text, description: A dataset to suggest if the host refuses.}
        knockdown_percentile:
          description: A perturbed cell stays if its target is at most this percentile of the controls.
          type: number
          minimum: 0
          maximum: 100
        min_cells: {<<: *count, description: The cells that make a gene count as perturbed.}
        expected:
          <<: *closed
          description: Known figures, with which the preprocessing is compared.
          properties:
            source_cells: *count
            source_genes: *count
            controls: *count
            strong_perturbations: *count
            cells: *count
            genes: *count
            always_active: *count
            always_active_include: *texts
        simulate:
          <<: *closed
          description: The settings of a simulated screen.
          properties:
            seed: {type: integer, minimum: 0}
            genes: {type: integer, minimum: 2, maximum: 1000}
            unmeasured: {type: integer, minimum: 0, maximum: 1000}
            controls: {type: integer, minimum: 10, maximum: 100000}
            cells: {type: integer, minimum: 1, maximum: 1000}

  panels:
    type: object
    propertyNames: *name
    additionalProperties:
      <<: *closed
      description: A panel has exactly one of `genes`, `path`, `rule` and `most_expressed`.
      oneOf: [required: [genes], required: [path], required: [rule], required: [most_expressed]]
      properties:
        genes: *texts
        path: *text
        rule: {enum: [always_active, perturbed]}
        most_expressed: *count
        targets: *texts
        predictors: *texts

  predictors: *predictors
  training_cells: *training_cells
  repeats: {<<: *repeats, description: The draws for each training perturbation.}
  weights: *weights
  scale: *scale
  span: {enum: [mean, second_moment], description: How the span of the training shifts is found.}
  span_alpha: {<<: *level, description: The chance of a false direction in the span.}
  overlap_threshold: {<<: *share, description: The overlap from which a shift is identifiable.}
  shift_alpha: {<<: *level, description: The level of the test for any shift at all.}
  strengths:
    <<: *list
    description: The shares of test cells that the curves keep.
    items: {type: number, minimum: 0.001, maximum: 1}
  unseen_shares: {<<: *list, items: *share, description: One panel of the curves for each.}
  selection:
    description: The rule on which the claims and the curves rest.
    enum: [fixed, cross_target, oracle]

  method_settings:
    type: object
    propertyNames: *name
    properties:
      mean: *no_settings
      ols: *no_settings
      ridge: *ridge
      anchor: *gamma
      drig: *gamma
      icp: *icp
      rob_id: *rob_id
      rob_id_gene: *rob_id_gene
      rob_id_adapt: *rob_id_adapt
    additionalProperties:
      description: A method of your own naming has either a built-in `method` or a Python `file`.
      type: object
      oneOf: [required: [method], required: [file]]
      properties:
        method: {enum: [mean, ols, ridge, anchor, drig, icp, rob_id, rob_id_gene, rob_id_adapt]}
        file: *text
        grid: {type: object, additionalProperties: {type: array, minItems: 1}}
      dependentSchemas:
        method:
          allOf:
            - {if: {properties: {method: {enum: [mean, ols]}}}, then: *no_settings}
            - {if: {properties: {method: {const: ridge}}}, then: *ridge}
            - {if: {properties: {method: {enum: [anchor, drig]}}}, then: *gamma}
            - {if: {properties: {method: {const: icp}}}, then: *icp}
            - {if: {properties: {method: {const: rob_id}}}, then: *rob_id}
            - {if: {properties: {method: {const: rob_id_gene}}}, then: *rob_id_gene}
            - {if: {properties: {method: {const: rob_id_adapt}}}, then: *rob_id_adapt}

  sample_targets: {<<: *count, description: The targets of the side studies and of rob_id_adapt.}
  coverage:
    <<: *closed
    description: Training on several perturbations. Set it to null to leave the study out.
    required: [predictors, perturbations, repeats]
    properties:
      {predictors: *predictors, perturbations: {<<: *list, items: *predictors}, repeats: *repeats}
  sensitivity:
    <<: *closed
    description: The levels to try, one factor at a time. Set it to null to leave the study out.
    properties:
      scale: {<<: *list, items: *scale}
      training_cells: {<<: *list, items: *training_cells}
      weights: {<<: *list, items: *weights}

  shards:
    description: The number of groups of targets that run as separate jobs, or auto.
    type: [integer, string]
    pattern: ^auto$
    minimum: 1
    maximum: 256
  figures:
    <<: *closed
    required: [dpi, font_size, pdf]
    properties:
      dpi: {type: integer, minimum: 30, maximum: 1200}
      font_size: {type: number, minimum: 4, maximum: 16}
      pdf: {type: boolean}
  download:
    <<: *closed
    properties: {attempts: *count, backoff: *finite, timeout: *positive}
  theory:
    <<: *closed
    required:
      [dimension, rank, c_ker, gamma, strengths, training_cells, test_cells, sample_sizes, repeats]
    properties:
      dimension: {type: integer, minimum: 2, maximum: 100}
      rank: *count
      c_ker: *positive
      gamma: *positive
      strengths: {<<: *list, items: *finite}
      training_cells: *training_cells
      test_cells: *count
      sample_sizes: {<<: *list, items: *training_cells}
      repeats: *repeats
