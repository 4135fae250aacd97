description: Douban books with authors, publishers and friends, in IHGCL's split
extends: shared/benchmark.yaml
dataset: {name: ihgcl-douban-book}
schema:
  nodes: {user: U, book: B, author: A, publisher: P, year: Y, location: L}
  relations:
    rated: {from: user, to: book, file: [train.txt, test.txt], format: adjacency}
    # Users and books have 1-based ids in these files, and 0-based ids in the split files.
    author:
      from: book
      to: author
      file: book_author.dat
      columns: {from: {column: 1, offset: -1}, to: 2}
    publisher:
      from: book
      to: publisher
      file: book_publisher.dat
      columns: {from: {column: 1, offset: -1}, to: 2}
    year:
      from: book
      to: year
      file: book_year.dat
      columns: {from: {column: 1, offset: -1}, to: 2}
    location:
      from: user
      to: location
      file: user_location.dat
      columns: {from: {column: 1, offset: -1}, to: 2}
    friend:
      from: user
      to: user
      file: user_user.dat
      columns: {from: {column: 1, offset: -1}, to: {column: 2, offset: -1}}
      directed: false
task: rated
split: {by: files, train: train.txt, test: test.txt}
metrics: [recall@20, ndcg@20]
select_by: recall@20
# Tuned beforehand on validation links. The comments list the values that were tried.
methods:
  RP3beta: {alpha: 0.4, beta: 0.6}  # 0.2 to 1.2; 0.2 to 0.7; neighbours 20 to all
  Item kNN: {neighbours: 100, shrink: 10}  # 30 to 300; 3 to 100
  Content kNN: {neighbours: 30, shrink: 3000}  # 10 to 300; 300 to 10000
  EASE: {l2: 300}  # 100 to 1000
  iALS: {factors: 256, l2: 100, confidence: 20}  # 64 to 512, which was better but slow; 10 to 300; 5 to 40
  PPR: {alpha: 0.85}  # 0.5 to 0.95
