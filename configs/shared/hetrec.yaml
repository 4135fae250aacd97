# The side information of the movies in HetRec 2011 MovieLens.
dataset: {name: hetrec-movielens}
schema:
  nodes:
    movie: {letter: M, file: movies.dat, columns: {id: id, name: title}, encoding: latin-1, quoted: false}
    tag: {letter: T, file: tags.dat, columns: {id: id, name: value}, encoding: latin-1, quoted: false}
    genre: G
    director: {letter: D, ids: exact}
    actor: {letter: A, ids: exact}
    country: C
  relations:
    tagged: {from: movie, to: tag, file: movie_tags.dat, columns: {from: movieID, to: tagID}}
    genre: {from: movie, to: genre, file: movie_genres.dat, columns: {from: movieID, to: genre}}
    director:
      from: movie
      to: director
      file: movie_directors.dat
      columns: {from: movieID, to: directorID}
      encoding: latin-1
      quoted: false
    actor:
      from: movie
      to: actor
      file: movie_actors.dat
      columns: {from: movieID, to: actorID}
      encoding: latin-1
      quoted: false
    country:
      from: movie
      to: country
      file: movie_countries.dat
      columns: {from: movieID, to: country}
      encoding: latin-1
