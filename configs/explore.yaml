# A first look at a corpus: what `textsvm explore CORPUS` runs. To start from a copy, add
#   data: {corpus: FOLDER}
task: explore
exploration:
  words: 500               # the most frequent, without names
  distance: cosine         # Cosine Delta. stylo's default is burrows, on 100 words
  culling: 0
  delete_pronouns: false
