"""Stage 2: an MLP that corrects the stage 1 scores of each query's best candidates.

model.py          applies the stage to a block of queries
candidates.py     selects each query's candidate list
features.py       the MLP's inputs, by name
embeddings.py     three SVD embeddings, and the similarities in them
svd.py            the truncated SVD
mlp.py            the network, its gradients and its optimiser
training.py       trains the stage on the folds
sampling.py       subsamples the candidate lists for training
"""
