task: attribute
data:
  train: null
  test: null
  validation: null
  holdout: 0.25
  known: ../../../corpora/federalist/known
  disputed: ../../../corpora/federalist/disputed
  text_columns: []
  label_columns: []
  id_column: null
  group_column: null
  date_column: null
  date_format: null
  label_separator: null
  format: null
  sheet: null
  separator: null
  encoding: null
text:
  stop_words: english
  stem: none
  ngrams: [1, 1]
  char_ngrams: null
  symbols: false
  min_df: 1
  max_df: 1.0
  max_ngrams: 4000000
  tokenizer: builtin
  strip: []
  keep_label_headers: false
  context: null
weighting: {tf: log, idf: smooth, normalize: l2, scale: none}
select: {method: mutual_information, k: 300}
model: {gamma: null, degree: null, coef0: null, learner: svm, kernel: rbf, C: 1.0, loss: null, 
    penalty: l2, class_weight: none, tol: null, cache_size: null, epochs: null, smoothing: null}
thresholds: tuned
at_least_one: false
precision: null
validation: {folds: auto}
attribution:
  method: l1
  beside: []
  candidates: [Hamilton, Madison]
  words: [to, upon, would]
  max_words: 3
  nu: 1000.0
  standardize: false
  published:
    name: Fung (2003)
    weights: {to: 0.5368, upon: 24.6634, would: 2.9532}
    threshold: 66.6159
    above: Hamilton
  even_editions: true
  sample_words: auto
  folds: auto
report: {page: false, examples: 10}
seed: 0
