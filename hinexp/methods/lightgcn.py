"""Light graph convolution."""

from hinexp.methods.embedding.method import GraphEmbeddingMethod


class LightGcn(GraphEmbeddingMethod):
    """BPR on embeddings that are smoothed over the graph.

        E = (W + Â W + … + Â^layers W) / (layers + 1), where Â = D^−½ A D^−½

    W is learned and penalised, and the score is e_u · e_i. He et al., "LightGCN: Simplifying and
    Powering Graph Convolution Network for Recommendation", SIGIR 2020.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(LightGcn(relations="all", epochs=20, patience=0), "Ann")
    'Solaris'
    """

    ignores_weights = True
