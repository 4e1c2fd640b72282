# Anyone's texts: what `textsvm attribute KNOWN DISPUTED` runs. To start from a copy, add
#   data: {known: FOLDER, disputed: FOLDER}
task: attribute
attribution:
  method: svm              # least-squares SVMs on frequent words and runs of characters
  beside: [delta, exact]   # Cosine Delta, and few-word planes between the two leading authors
  words: 100               # the planes choose among this many of the most frequent words
  max_words: 3
  even_editions: true      # even out typography; remove boilerplate and bylines
seed: 0
