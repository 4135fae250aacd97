"""HeteBlend: a two-stage recommender that retrieves candidates and then reranks them.

A *signal* gives each (query, target) pair a non-negative value, such as the weight of the
meta-path instances between the two, or the target's degree.

Stage 1, retrieval, scores every target with a log-linear model. With each signal x divided by its
mean over the query's candidates,

    score(query, target) = Σ over signals of v · log(1 + x / 0.1) + w · log(1 + x / 3)

Stage 2, reranking, takes the 200 best candidates of each query and adds the output of a multilayer
perceptron (MLP) to their scores. The MLP reads the signals, similarities in SVD embeddings, and
degree statistics.

Both stages minimise the softmax cross-entropy of links that are held out from the training data,
with signals computed on the remaining links. At inference the signals use all training links.

A signal reads shared data from a `SignalContext`, and the query's own data from a `QueryBlock`.

Start with `learning.py` (training) or `scoring.py` (inference).

    hyperparameters.py   the modelling constants
    learning.py          fits stage 1, then stage 2, and returns the state that is saved
    folds.py             the hold-outs and query batches that both stages train on
    scoring.py           applies both stages to a block of queries
    explanations.py      attributes the stage 1 score to meta-paths
    queries.py           a block of known queries, or one cold-start query
    proxies.py           substitute links for queries that have only features
    degree_bias.py       removes the leak that a k-core filter leaves in the targets' degrees
    signals/             one class for each signal family; `base.py` is the interface
    retrieval/           stage 1: the model, negative sampling, the loss, forward selection
    reranking/           stage 2: candidate lists, features, SVD embeddings, the MLP
    kernels/             the numba loops; they take all hyperparameters as arguments
"""
